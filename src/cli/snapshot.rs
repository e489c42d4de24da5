//! `plimsoll snapshot`: a JSON List with one object on each line.

use std::io::{self, BufWriter, Write};

use super::args::Common;
use super::link::Link;
use super::state;
use super::{Failure, Status, output};
use crate::cluster::Cluster;
use crate::json::Doc;
use crate::settings::Settings;
use crate::snapshot::{Header, reduce};

pub fn run(common: &Common, settings: &Settings) -> Result<Status, Failure> {
    let (mut cluster, mut out) = (Cluster::new(&settings.provisioners.parameters), BufWriter::new(io::stdout()));
    let link = common.cluster.is_empty().then(|| Link::open(common)).transpose()?;
    let mut written = writeln!(out, r#"{{"apiVersion":"v1","kind":"List","items":["#);
    let mut add = |doc: Doc| {
        let object = reduce(doc, &mut cluster, settings)?;
        if let (Some(object), Ok(())) = (object, &written) {
            written =
                serde_json::to_writer(&mut out, &object).map_err(io::Error::from).and_then(|()| writeln!(out, ","));
        }
        Ok(())
    };
    for path in &common.cluster {
        state::read_file(path, &mut add)?;
    }
    if let Some(link) = link {
        let refused = link.each_object("", &mut |_, doc| {
            drop(add(doc).inspect_err(|fault| output::note(&format!("left out {fault}"))))
        })?;
        link.complete(&mut cluster, &refused, &[])?;
    }
    cluster.version = common.kube_version.or(cluster.version);
    let header = serde_json::to_string(&Header::of(&cluster))?;
    output::written(written.and_then(|()| writeln!(out, "{header}\n]}}")).and_then(|()| out.flush()))?;
    Ok(Status::Passes)
}
