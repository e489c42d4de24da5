//! The version of Kubernetes.

/// The minor version of Kubernetes 1.x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl std::str::FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let minor = text
            .trim_start_matches('v')
            .strip_prefix("1.")
            .and_then(|rest| rest.split(|c: char| !c.is_ascii_digit()).next());
        minor.and_then(|minor| minor.parse().ok()).map(Self).ok_or("expected a version such as 1.34")
    }
}
