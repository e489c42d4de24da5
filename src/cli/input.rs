//! Manifests from files, folders and standard input.

use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::output;
use crate::cluster::{Cluster, Kind};
use crate::json::Doc;
use crate::manifest::{self, Fault, Lines};
use crate::settings::Settings;
use crate::workload::{Schema, Subject};

const LARGEST_FILE: u64 = 128 << 20;

pub struct File {
    pub name: String,
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub text: String,
    pub lines: Lines,
    /// One for each document; `None` for those of unrelated kinds.
    pub docs: Vec<Option<Doc>>,
}

#[derive(serde::Serialize)]
pub struct Broken {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

#[derive(Default)]
pub struct Input {
    pub files: Vec<File>,
    pub broken: Vec<Broken>,
}

impl Input {
    /// Says on standard error which files are broken, and reads the others.
    pub fn read(paths: &[PathBuf], settings: &Settings) -> Self {
        let mut input = Self::default();
        for path in paths {
            if path.is_dir() {
                input.read_folder(path, settings);
            } else {
                input.read_file(path, true, settings);
            }
        }
        for Broken { file, line, message } in &input.broken {
            output::complain(&format!("{file}{}: {message}", line.map_or(String::new(), |line| format!(":{line}"))));
        }
        input
    }

    fn read_folder(&mut self, folder: &Path, settings: &Settings) {
        let is_visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_manifest = |path: &Path| {
            path.extension()
                .is_some_and(|end| ["yaml", "yml", "json"].iter().any(|known| end.eq_ignore_ascii_case(known)))
        };
        for entry in
            WalkDir::new(folder).sort_by(|a, b| a.file_name().cmp(b.file_name())).into_iter().filter_entry(is_visible)
        {
            match entry {
                Ok(entry) if is_manifest(entry.path()) && entry.path().is_file() => {
                    self.read_file(entry.path(), false, settings)
                }
                Ok(_) => {}
                Err(error) => self.broken.push(Broken {
                    file: folder.display().to_string(),
                    line: None,
                    message: error.to_string(),
                }),
            }
        }
    }

    /// A folder also holds values files and the like, so only a named file must be a manifest.
    fn read_file(&mut self, path: &Path, is_named: bool, settings: &Settings) {
        let path = Some(path.to_owned()).filter(|path| path != Path::new("-"));
        let name = path.as_ref().map_or("<stdin>".into(), |path| path.display().to_string());
        let text = match read_text(path.as_deref()) {
            Ok(text) => text,
            Err(error) => return self.broken.push(Broken { file: name, line: None, message: error.to_string() }),
        };
        let lines = Lines::new(&text);
        match parse(&text, is_named, settings) {
            Ok(docs) => self.files.push(File { name, path, text, lines, docs }),
            Err(fault) => {
                self.broken.push(Broken { file: name, line: Some(lines.at(fault.offset).0), message: fault.cause })
            }
        }
    }

    /// The objects that Plimsoll judges. `home` is the namespace of those that name none.
    pub fn subjects<'a>(&'a self, home: &'a str, settings: &Settings) -> impl Iterator<Item = Subject<'a>> {
        self.docs().filter_map(move |(_, doc)| Subject::read(doc.root(), home, settings))
    }

    /// For each of those, the index of its file and its position there.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        self.docs().filter_map(|(place, doc)| Schema::of(doc.root()).map(|_| place))
    }

    /// Each object with the index of its file and its position there.
    pub fn docs(&self) -> impl Iterator<Item = ((usize, usize), &Doc)> {
        let files = self.files.iter().enumerate();
        files.flat_map(|(file, read)| {
            read.docs.iter().enumerate().filter_map(move |(position, doc)| Some(((file, position), doc.as_ref()?)))
        })
    }
}

fn read_text(path: Option<&Path>) -> std::io::Result<String> {
    let source: Box<dyn Read> = match path {
        Some(path) => Box::new(std::fs::File::open(path)?),
        None => Box::new(std::io::stdin()),
    };
    let text = std::io::read_to_string(source.take(LARGEST_FILE + 1))?;
    if text.len() as u64 > LARGEST_FILE {
        Err(std::io::Error::other("a manifest may be at most 128 MiB"))
    } else {
        Ok(text)
    }
}

fn parse(text: &str, is_named: bool, settings: &Settings) -> Result<Vec<Option<Doc>>, Fault> {
    let (mut docs, mut fault) = (Vec::new(), None);
    let mut scratch = Cluster::new(&settings.provisioners.parameters);
    manifest::read(text, &mut |doc| {
        let object = doc.root();
        if ["apiVersion", "kind"].iter().any(|key| object.unrecorded(key).is_empty()) {
            fault =
                fault.take().or(is_named
                    .then(|| Fault::new(object, object, "expected a Kubernetes object, with apiVersion and kind")));
            return docs.push(None);
        }
        // Reading it once now finds its odd fields, while the file can still be set aside whole.
        let kind = Kind::of(object).inspect(|&kind| scratch.apply(kind, object, "default"));
        let is_relevant = Subject::read(object, "default", settings).is_some() || kind.is_some();
        fault = fault.take().or_else(|| Fault::of_misread(&doc));
        docs.push(is_relevant.then_some(doc));
    })?;
    fault.map_or(Ok(docs), Err)
}
