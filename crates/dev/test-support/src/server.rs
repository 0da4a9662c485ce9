//! An HTTP server on loopback that keeps every request, and can answer as badly as a real one.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
};

use serde_json::Value;

use crate::wait_until;

#[derive(Clone, Debug)]
pub struct Request {
    /// From 0, in order of arrival.
    pub number: usize,
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// The body as it came.
    pub bytes: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect("the request is JSON")
    }
}

#[derive(Clone, Debug)]
pub enum Reply {
    Answer {
        status: u16,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    },
    /// Closes the connection without a word.
    Drop,
    /// Says nothing until the client goes away.
    Hang,
    /// Answers 200, and never stops.
    Endless,
}

impl Reply {
    pub fn text(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::Answer { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::text(status, body.to_string()).with_header("content-type", "application/json")
    }

    #[must_use]
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        if let Self::Answer { headers, .. } = &mut self {
            headers.push((name.into(), value.into()));
        }
        self
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    open_connections: Arc<AtomicUsize>,
    is_stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("a bound address"));
        let server = Self {
            url,
            requests: Arc::default(),
            open_connections: Arc::default(),
            is_stopped: Arc::default(),
        };
        let (answer, requests, is_stopped) =
            (Arc::new(answer), server.requests.clone(), server.is_stopped.clone());
        let open = server.open_connections.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !is_stopped.load(Ordering::SeqCst)) {
                let (answer, requests, open) = (answer.clone(), requests.clone(), open.clone());
                open.fetch_add(1, Ordering::SeqCst);
                thread::spawn(move || {
                    let _client_may_have_gone = serve(&stream, &requests, &*answer);
                    open.fetch_sub(1, Ordering::SeqCst);
                });
            }
        });
        server
    }

    /// Gives these replies in turn, and the last from then on.
    pub fn replying(replies: impl Into<Vec<Reply>>) -> Self {
        let replies = replies.into();
        Self::start(move |request| replies[request.number.min(replies.len() - 1)].clone())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().expect("no panic while recording").clone()
    }

    /// Returns once every request sent so far has been dealt with, even one whose sender was killed.
    pub fn drain(&self) {
        // Connections are accepted in order, so when this empty one is closed, all before it were counted.
        let mut last =
            TcpStream::connect(self.url.trim_start_matches("http://")).expect("the server listens");
        last.shutdown(Shutdown::Write)
            .and_then(|()| last.read_to_end(&mut Vec::new()))
            .expect("loopback works");
        wait_until("the server is idle", || self.open_connections.load(Ordering::SeqCst) == 0);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        let _wakes_the_listener = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

/// An address that refuses connections for as long as the guard is kept.
///
/// It is the near end of a connection: no one listens there, and no other test can be given the port.
pub fn closed_port_url() -> (String, impl Sized) {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let stream = TcpStream::connect(listener.local_addr().expect("a bound address")).expect("loopback works");
    (format!("http://{}", stream.local_addr().expect("a bound address")), (listener, stream))
}

fn serve(
    mut stream: &TcpStream,
    requests: &Mutex<Vec<Request>>,
    answer: &dyn Fn(&Request) -> Reply,
) -> io::Result<()> {
    let mut request = read_request(stream)?;
    {
        let mut requests = requests.lock().expect("no panic while recording");
        request.number = requests.len();
        requests.push(request.clone());
    }
    match answer(&request) {
        Reply::Answer { status, headers, body } => {
            let headers: String =
                headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            let head = format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
                body.len()
            );
            stream.write_all(&[head.as_bytes(), &body].concat())
        }
        Reply::Drop => Ok(()),
        Reply::Hang => stream.read(&mut [0]).map(drop),
        Reply::Endless => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            io::copy(&mut io::repeat(b'a'), &mut stream).map(drop)
        }
    }
}

/// Fails on a request that did not arrive whole, which a real receiver would not act on either.
fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let mut request = Request {
        number: 0,
        method: parsed.method.unwrap_or_default().into(),
        path: parsed.path.unwrap_or_default().into(),
        headers: parsed
            .headers
            .iter()
            .map(|h| (h.name.into(), String::from_utf8_lossy(h.value).into()))
            .collect(),
        body: String::new(),
        bytes: Vec::new(),
    };
    let mut body =
        vec![0; request.header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    request.body = String::from_utf8_lossy(&body).into_owned();
    request.bytes = body;
    Ok(request)
}
