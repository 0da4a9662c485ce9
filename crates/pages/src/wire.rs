//! One request and one answer for each connection, with a bound on size, time and threads.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use http::{Method, StatusCode, header};

pub(crate) type Request = http::Request<Vec<u8>>;
pub(crate) type Response = http::Response<Vec<u8>>;

const CONNECTIONS_MAX: usize = 256;
const HEAD_BYTES_MAX: u64 = 64 << 10;
const HEADERS_MAX: usize = 100;
/// The longest reason fits, with every byte of it escaped.
const BODY_BYTES_MAX: u64 = 256 << 10;
const READ_TIME_MAX: Duration = Duration::from_secs(10);
const WRITE_TIME_MAX: Duration = Duration::from_secs(30);

pub(crate) fn serve(listener: &TcpListener, answer: &(dyn Fn(&Request) -> Response + Sync)) -> ! {
    let open = Arc::new(());
    thread::scope(|scope| {
        loop {
            let Ok((stream, _)) = listener.accept() else {
                // Most likely we are out of descriptors, until a connection ends.
                thread::sleep(Duration::from_millis(50));
                continue;
            };
            if Arc::strong_count(&open) <= CONNECTIONS_MAX {
                let place = Arc::clone(&open);
                let _ = thread::Builder::new()
                    .spawn_scoped(scope, move || drop((converse(&stream, answer), place)));
            }
        }
    })
}

fn converse(stream: &TcpStream, answer: &dyn Fn(&Request) -> Response) -> io::Result<()> {
    let mut input = Timed { stream, deadline: Instant::now() + READ_TIME_MAX };
    stream.set_write_timeout(Some(WRITE_TIME_MAX))?;
    match read(&mut input)? {
        Ok(request) => write(stream, &answer(&request), request.method() != Method::HEAD),
        Err(status) => {
            write(stream, &crate::page::plain(status, status.to_string().into()), true)?;
            // Closing with bytes unread would reset the connection, and the client would lose the answer.
            io::copy(&mut input, &mut io::sink()).map(drop)
        }
    }
}

/// The outer error is a client that has gone, or never spoke: browsers open connections ahead of need.
fn read(input: &mut impl Read) -> io::Result<Result<Request, StatusCode>> {
    let mut bytes = Vec::new();
    let mut request = loop {
        let mut chunk = [0; 4096];
        match input.read(&mut chunk)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => bytes.extend(&chunk[..count]),
        }
        match parse(&bytes) {
            Ok(Some(request)) => break request,
            Ok(None) if bytes.len() as u64 <= HEAD_BYTES_MAX => {}
            Ok(None) => return Ok(Err(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE)),
            Err(status) => return Ok(Err(status)),
        }
    };
    let lengths: Vec<_> = request
        .headers()
        .get_all(header::CONTENT_LENGTH)
        .iter()
        .map(|it| it.to_str().ok()?.parse().ok())
        .collect();
    let length = match lengths[..] {
        _ if request.headers().contains_key(header::TRANSFER_ENCODING) => {
            return Ok(Err(StatusCode::LENGTH_REQUIRED));
        }
        [] => 0,
        [Some(length @ ..=BODY_BYTES_MAX)] => length as usize,
        [Some(_)] => return Ok(Err(StatusCode::PAYLOAD_TOO_LARGE)),
        _ => return Ok(Err(StatusCode::BAD_REQUEST)),
    };
    let body = request.body_mut();
    let arrived = body.len().min(length);
    body.resize(length, 0);
    input.read_exact(&mut body[arrived..])?;
    Ok(Ok(request))
}

/// The request with as much of its body as has come, once its head is whole.
fn parse(bytes: &[u8]) -> Result<Option<Request>, StatusCode> {
    let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
    let mut head = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(length) = head.parse(bytes).map_err(|_| StatusCode::BAD_REQUEST)? else {
        return Ok(None);
    };
    let start =
        http::Request::builder().method(head.method.unwrap_or_default()).uri(head.path.unwrap_or_default());
    let request =
        head.headers.iter().fold(start, |request, header| request.header(header.name, header.value));
    request.body(bytes[length..].to_vec()).map(Some).map_err(|_| StatusCode::BAD_REQUEST)
}

fn write(mut stream: &TcpStream, response: &Response, with_body: bool) -> io::Result<()> {
    let (status, body) = (response.status(), response.body());
    let mut bytes =
        format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n", body.len()).into_bytes();
    for (name, value) in response.headers() {
        bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    bytes.extend(b"\r\n");
    if with_body {
        bytes.extend(body);
    }
    stream.write_all(&bytes)?;
    stream.shutdown(Shutdown::Write)
}

/// A deadline for the whole request, which a byte now and then cannot put off.
struct Timed<'a> {
    stream: &'a TcpStream,
    deadline: Instant,
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A time-out of zero is an error, which ends the connection as it should.
        self.stream.set_read_timeout(Some(self.deadline.saturating_duration_since(Instant::now())))?;
        self.stream.read(buffer)
    }
}
