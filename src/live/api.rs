//! Requests to the API server.

use std::path::PathBuf;
use std::time::Duration;

use axum::http::{Method, Request, header};
use futures::AsyncBufRead;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;

use super::Query;
use crate::cluster::Version;
use crate::json::{self, Doc, ListMeta};

/// Small enough that a page of large pods is a few MiB.
const PAGE: usize = 250;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{message}")]
    Status { code: u16, message: String },
    #[error("{0}")]
    Other(String),
}

impl ApiError {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            Self::Other(_) => None,
        }
    }

    pub fn other(error: impl std::error::Error) -> Self {
        let root = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
        Self::Other(root.map(ToString::to_string).unwrap_or_default())
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Status { code: status.code, message: status.message },
            other => Self::other(other),
        }
    }
}

/// How to reach a cluster. Without either, the default kubeconfig or the pod's service account is used.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Access {
    /// The kubeconfig to use
    #[arg(long, value_name = "FILE", global = true)]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME", global = true)]
    pub context: Option<String>,
}

#[derive(Clone)]
pub struct Api(kube::Client);

impl Api {
    pub async fn connect(access: &Access) -> Result<Self, ApiError> {
        let options = KubeConfigOptions { context: access.context.clone(), ..KubeConfigOptions::default() };
        let config = match (&access.kubeconfig, &access.context) {
            (Some(path), _) => {
                let file = Kubeconfig::read_from(path).map_err(|error| ApiError::Other(error.to_string()))?;
                kube::Config::from_custom_kubeconfig(file, &options).await.map_err(ApiError::other)?
            }
            (None, Some(_)) => kube::Config::from_kubeconfig(&options).await.map_err(ApiError::other)?,
            (None, None) => kube::Config::infer()
                .await
                .map_err(|_| ApiError::Other("found no usable kubeconfig and no service account".into()))?,
        };
        Ok(Self(kube::Client::try_from(config)?))
    }

    /// The context's namespace, or the pod's.
    pub fn namespace(&self) -> &str {
        self.0.default_namespace()
    }

    async fn send(
        &self,
        method: Method,
        url: String,
        (name, value): (header::HeaderName, &str),
        body: Vec<u8>,
    ) -> Result<String, ApiError> {
        let request =
            Request::builder().method(method).uri(url).header(name, value).body(body).map_err(ApiError::other)?;
        in_time(self.0.request_text(request)).await
    }

    async fn stream(&self, url: String) -> Result<impl AsyncBufRead + Unpin + use<>, ApiError> {
        let request = Request::get(url).header(header::ACCEPT, JSON).body(Vec::new()).map_err(ApiError::other)?;
        in_time(self.0.request_stream(request)).await.map(Box::pin)
    }

    async fn read(&self, url: String, accept: &str) -> Result<String, ApiError> {
        self.send(Method::GET, url, (header::ACCEPT, accept), Vec::new()).await
    }

    pub async fn version(&self) -> Result<Option<Version>, ApiError> {
        Ok(parse(&self.read("/version".into(), JSON).await?)?.root().get("gitVersion").text().parse().ok())
    }

    pub async fn get(&self, query: Query<'_>, name: &str) -> Result<Option<Doc>, ApiError> {
        match self.read(query.url(name, &[]), JSON).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            text => parse(&text?).map(Some),
        }
    }

    /// Gives `each` every object, a page at a time, and returns the list's resource version.
    pub async fn list(&self, query: Query<'_>, each: &mut (dyn FnMut(Doc) + Send)) -> Result<String, ApiError> {
        let (mut next, mut page) = (String::new(), Vec::new());
        loop {
            let url = query.url("", &[("limit", &PAGE.to_string()), ("continue", &next)]);
            page.clear();
            // kube's own way to a text holds three copies of it.
            in_time(async { futures::io::copy_buf(self.stream(url).await?, &mut page).await.map_err(ApiError::other) })
                .await?;
            let meta = read_page(str::from_utf8(&page).map_err(ApiError::other)?, &mut |doc| {
                each(doc.typed(query.endpoint.api_version, query.endpoint.kind))
            })?;
            if meta.next_page.is_empty() {
                return Ok(meta.resource_version);
            }
            next = meta.next_page;
        }
    }

    /// The metadata of the first `limit` objects.
    pub async fn peek(
        &self,
        query: Query<'_>,
        limit: usize,
        each: &mut (dyn FnMut(Doc) + Send),
    ) -> Result<ListMeta, ApiError> {
        let accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
        read_page(&self.read(query.url("", &[("limit", &limit.to_string())]), accept).await?, each)
    }

    /// One event on each line.
    pub async fn watch(
        &self,
        query: Query<'_>,
        from: &str,
        seconds: u64,
    ) -> Result<impl AsyncBufRead + Unpin + use<>, ApiError> {
        let url = query.url(
            "",
            &[
                ("watch", "true"),
                ("allowWatchBookmarks", "true"),
                ("resourceVersion", from),
                ("timeoutSeconds", &seconds.to_string()),
            ],
        );
        self.stream(url).await
    }

    pub async fn create(&self, query: Query<'_>, object: &Value) -> Result<Doc, ApiError> {
        parse(
            &self
                .send(Method::POST, query.url("", &[]), (header::CONTENT_TYPE, JSON), object.to_string().into())
                .await?,
        )
    }

    /// Creates an empty object if there is none. Unlike a create, this can be granted for one name.
    pub async fn ensure(&self, query: Query<'_>, name: &str) -> Result<Doc, ApiError> {
        if let Some(object) = self.get(query, name).await? {
            return Ok(object);
        }
        let object = serde_json::json!({"apiVersion": query.endpoint.api_version, "kind": query.endpoint.kind, "metadata": {"name": name}});
        self.patch(query, name, "application/apply-patch+yaml", &object, "plimsoll-create").await
    }

    /// A merge patch that fails with 409 if the object has changed since it was read as `seen`.
    pub async fn update(&self, query: Query<'_>, seen: &Doc, mut changes: Value) -> Result<Doc, ApiError> {
        let meta = seen.root().get("metadata");
        changes["metadata"]["resourceVersion"] = meta.get("resourceVersion").text().into();
        self.patch(query, meta.get("name").text(), "application/strategic-merge-patch+json", &changes, "plimsoll").await
    }

    async fn patch(
        &self,
        query: Query<'_>,
        name: &str,
        format: &str,
        patch: &Value,
        manager: &str,
    ) -> Result<Doc, ApiError> {
        let url = query.url(name, &[("fieldManager", manager)]);
        parse(&self.send(Method::PATCH, url, (header::CONTENT_TYPE, format), patch.to_string().into()).await?)
    }
}

const JSON: &str = "application/json";

async fn in_time<T>(request: impl Future<Output = Result<T, impl Into<ApiError>>>) -> Result<T, ApiError> {
    tokio::time::timeout(REQUEST_TIMEOUT, request).await.map_err(ApiError::other)?.map_err(Into::into)
}

fn parse(text: &str) -> Result<Doc, ApiError> {
    Doc::parse(text.as_bytes()).map_err(ApiError::other)
}

fn read_page(text: &str, each: &mut dyn FnMut(Doc)) -> Result<ListMeta, ApiError> {
    json::read_objects(&mut serde_json::Deserializer::from_str(text), each).map_err(ApiError::other)
}
