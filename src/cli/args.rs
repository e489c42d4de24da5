//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::cluster::Version;
use crate::live::Access;
use crate::server;

/// Says before a database is applied whether its pods will get nodes and volumes, and survive the loss of a zone.
#[derive(Parser)]
#[command(
    name = "plimsoll",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  plimsoll check db.yaml --live        What admission would say
  plimsoll plan db.yaml --live         Where the replicas would go
  plimsoll audit                       What is wrong with the databases that run

Exit status: 0 passes, 1 denied or stuck, 2 bad input or usage."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten, next_help_heading = "Cluster")]
    pub common: Common,
}

#[derive(Args)]
pub struct Common {
    /// Take the cluster's state from a snapshot, or any YAML or JSON of its objects; may be repeated
    #[arg(long, value_name = "FILE", global = true)]
    pub cluster: Vec<PathBuf>,
    /// The Kubernetes version, such as 1.34, where no server can say
    #[arg(long, value_name = "VERSION", global = true)]
    pub kube_version: Option<Version>,
    #[command(flatten)]
    pub access: Access,
    /// The namespace of objects that name none; for audit and plan, the only one to look at; for serve, its own
    #[arg(short, long, value_name = "NAME", global = true)]
    pub namespace: Option<String>,
    /// The settings file
    #[arg(long, value_name = "FILE", global = true, env = "PLIMSOLL_SETTINGS")]
    pub settings: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the admission webhook
    #[command(after_help = "\
Examples:
  plimsoll serve --cluster examples/cluster.yaml
  plimsoll serve --tls-cert tls.crt --tls-key tls.key --listen 127.0.0.1:10250")]
    Serve {
        /// The form of log lines; RUST_LOG sets their level
        #[arg(long, value_name = "FORMAT", default_value = "text")]
        log_format: Listing,
        #[command(flatten)]
        options: Box<server::Options>,
    },
    /// Say what admission would say of manifests
    #[command(after_help = "\
Examples:
  plimsoll check db.yaml --live
  helm template db ./chart | plimsoll check - --cluster prod.json
  plimsoll check manifests/ -o sarif > plimsoll.sarif")]
    Check {
        /// Files, folders, or - for standard input
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        live: Live,
        /// Judge the manifests as if this user applied them
        #[arg(long = "as", value_name = "USER", default_value = "", hide_default_value = true)]
        user: String,
        /// The form of the output
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: Format,
    },
    /// Draw replicas over zones and nodes, and what losing each costs
    #[command(after_help = "\
Examples:
  plimsoll plan db.yaml --live
  plimsoll plan db.yaml --cluster prod.json --without zone-c
  plimsoll plan --live --without node-17      Can this node be drained?")]
    Plan {
        /// Files, folders, or - for standard input; without any, the databases in the cluster
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        live: Live,
        /// Suppose that this node or zone is gone; may be repeated
        #[arg(long, value_name = "NODE|ZONE", value_delimiter = ',')]
        without: Vec<String>,
        /// The form of the output
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: Listing,
    },
    /// Put the patches and safe fixes into manifests
    #[command(after_help = "\
Examples:
  plimsoll fix db.yaml --live                 Show a diff
  plimsoll fix manifests/ --cluster prod.json --write")]
    Fix {
        /// Files, folders, or - for standard input
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        live: Live,
        /// Change the files in place; standard input goes to standard output
        #[arg(short, long, visible_alias = "in-place", short_alias = 'i')]
        write: bool,
    },
    /// Judge the databases that already run, by where their pods really are
    #[command(after_help = "\
Examples:
  plimsoll audit
  plimsoll audit -n payments -o json
  plimsoll audit --cluster prod.json")]
    Audit {
        #[command(flatten)]
        live: Live,
        /// The form of the output
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: Listing,
    },
    /// Write the cluster's state for --cluster, without secrets, environment or commands
    #[command(after_help = "\
Examples:
  plimsoll snapshot --context prod > prod.json
  plimsoll snapshot --cluster dump.yaml > shareable.json")]
    Snapshot {
        #[command(flatten)]
        live: Live,
    },
    /// Show a rule's documentation, or list the rules
    #[command(after_help = "Example:\n  plimsoll explain soft-spread")]
    Explain {
        /// The rule's name
        rule: Option<String>,
        /// Show every rule, as Markdown
        #[arg(long, conflicts_with = "rule")]
        all: bool,
    },
    /// Print shell completions
    #[command(after_help = "Example:\n  source <(plimsoll completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args, Clone, Copy)]
pub struct Live {
    /// Read the cluster of the kubeconfig; --kubeconfig and --context imply it
    #[arg(long, conflicts_with = "cluster")]
    pub live: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Github,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Listing {
    Text,
    Json,
}
