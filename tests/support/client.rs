//! A blocking HTTP/1.1 client, plain enough to send what a real one would not.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

pub trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

pub struct Client(BufReader<Box<dyn Stream>>);

fn socket(port: u16) -> io::Result<TcpStream> {
    let socket = TcpStream::connect(("127.0.0.1", port))?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(Duration::from_secs(90)))?;
    Ok(socket)
}

impl Client {
    pub fn plain(port: u16) -> io::Result<Self> {
        Ok(Self(BufReader::new(Box::new(socket(port)?))))
    }

    /// `identity` is a client certificate and its key.
    pub fn tls(port: u16, ca: &str, identity: Option<(&str, &str)>) -> io::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(ca.as_bytes()).flatten());
        #[allow(deprecated, reason = "the server uses ring too")]
        let builder = ClientConfig::builder().with_root_certificates(roots);
        let config = match identity {
            None => builder.with_no_client_auth(),
            Some((cert, key)) => {
                let chain = CertificateDer::pem_slice_iter(cert.as_bytes()).flatten().collect();
                builder.with_client_auth_cert(chain, PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap()).unwrap()
            }
        };
        let connection = ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap()).unwrap();
        Ok(Self(BufReader::new(Box::new(StreamOwned::new(connection, socket(port)?)))))
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes).and_then(|()| self.0.get_mut().flush())
    }

    /// `headers` are whole lines.
    pub fn request(&mut self, method: &str, path: &str, headers: &str, body: &str) -> io::Result<(u16, String)> {
        self.send(
            format!(
                "{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}Content-Length: {}\r\n\r\n{body}",
                body.len()
            )
            .as_bytes(),
        )?;
        self.response()
    }

    pub fn post(&mut self, path: &str, body: &str) -> io::Result<(u16, String)> {
        self.request("POST", path, "Content-Type: application/json\r\n", body)
    }

    pub fn response(&mut self) -> io::Result<(u16, String)> {
        let status =
            self.line()?.split(' ').nth(1).and_then(|code| code.parse().ok()).ok_or(io::ErrorKind::InvalidData)?;
        let mut length = None;
        while let Some((name, value)) = self.line()?.split_once(": ") {
            length = if name.eq_ignore_ascii_case("content-length") { value.parse().ok() } else { length };
        }
        let mut body = Vec::new();
        loop {
            let size = match length {
                Some(length) => length,
                None => u64::from_str_radix(&self.line()?, 16).map_err(io::Error::other)?,
            };
            self.0.by_ref().take(size).read_to_end(&mut body)?;
            if length.is_some() || self.line().map(|_| size == 0)? {
                return Ok((status, String::from_utf8_lossy(&body).into_owned()));
            }
        }
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        if self.0.read_line(&mut line)? == 0 {
            Err(io::ErrorKind::UnexpectedEof.into())
        } else {
            Ok(line.trim_end().to_owned())
        }
    }
}
