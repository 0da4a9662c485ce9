//! One request and one answer for each connection, with a bound on size, time and threads.
//!
//! hyper speaks HTTP on one thread. Each answer is made on another, where it may wait for a disk or a ledger.

use std::{
    io,
    pin::pin,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use http::StatusCode;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{
    body::{Body, Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::{self, Runtime},
    sync::{Semaphore, oneshot},
    time::{self, Instant},
};
use tokio_io_timeout::TimeoutWriter;

use crate::page;

pub(crate) type Request = http::Request<Bytes>;
pub(crate) type Response = http::Response<Vec<u8>>;
/// Takes each whole request, with the way back for its answer.
type Desk = mpsc::Sender<(Request, oneshot::Sender<Response>)>;

const CONNECTIONS_MAX: usize = 256;
const HEAD_BYTES_MAX: usize = 64 << 10;
/// The longest reason fits, with every byte of it escaped.
const BODY_BYTES_MAX: usize = 256 << 10;
/// For the whole request, so that a byte now and then cannot put it off.
const READ_TIME_MAX: Duration = Duration::from_secs(10);
const WRITE_STALL_MAX: Duration = Duration::from_secs(30);

pub(crate) struct Listener {
    socket: TcpListener,
    runtime: Runtime,
}

impl Listener {
    pub fn new(socket: std::net::TcpListener) -> io::Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket: runtime.block_on(async { TcpListener::from_std(socket) })?, runtime })
    }

    pub fn serve(&self, answer: &(dyn Fn(&Request) -> Response + Sync)) -> ! {
        let (desk, requests) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| self.runtime.block_on(self.accept(desk)));
            loop {
                let (request, way_back) = requests.recv().expect("connections are accepted for ever");
                // Without a thread, the way back is dropped, and the client is told so.
                let _ =
                    thread::Builder::new().spawn_scoped(scope, move || drop(way_back.send(answer(&request))));
            }
        })
    }

    async fn accept(&self, desk: Desk) {
        let places = Arc::new(Semaphore::new(CONNECTIONS_MAX));
        loop {
            let Ok((stream, _)) = self.socket.accept().await else {
                // Most likely we are out of descriptors, until a connection ends.
                time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            if let Ok(place) = Arc::clone(&places).try_acquire_owned() {
                let desk = desk.clone();
                tokio::spawn(async move {
                    converse(stream, &desk).await;
                    drop(place);
                });
            }
        }
    }
}

async fn converse(mut stream: TcpStream, desk: &Desk) {
    let deadline = Instant::now() + READ_TIME_MAX;
    let service = service_fn(|request| async move {
        let refusal = |status: StatusCode| page::plain(status, status.to_string().into());
        let response = exchange(request, deadline, desk).await.unwrap_or_else(refusal);
        io::Result::Ok(response.map(Full::<Bytes>::from))
    });
    let mut timed = TimeoutWriter::new(&mut stream);
    timed.set_timeout(Some(WRITE_STALL_MAX));
    // An error is a client that has gone, or never spoke: browsers open connections ahead of need.
    let _ = http1::Builder::new()
        .keep_alive(false)
        // A client that hangs up keeps its place until its answer is made, which bounds the threads.
        .half_close(true)
        .max_header_size(HEAD_BYTES_MAX)
        .timer(TokioTimer::new())
        .header_read_timeout(READ_TIME_MAX)
        .serve_connection(TokioIo::new(pin!(timed)), service)
        .await;
    // Closing with bytes unread would reset the connection, and the client would lose the answer.
    let _ = time::timeout_at(deadline, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}

async fn exchange(
    request: http::Request<Incoming>,
    deadline: Instant,
    desk: &Desk,
) -> Result<Response, StatusCode> {
    let (head, body) = request.into_parts();
    if body.size_hint().lower() > BODY_BYTES_MAX as u64 {
        return Err(StatusCode::PAYLOAD_TOO_LARGE);
    }
    let body = match time::timeout_at(deadline, Limited::new(body, BODY_BYTES_MAX).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(StatusCode::PAYLOAD_TOO_LARGE),
        Ok(Err(_)) => return Err(StatusCode::BAD_REQUEST),
        Err(_) => return Err(StatusCode::REQUEST_TIMEOUT),
    };
    let (way_back, answer) = oneshot::channel();
    let _ = desk.send((Request::from_parts(head, body), way_back));
    answer.await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}
