//! Accepts connections for the router: one request on each, with limits on size, time and number.
//!
//! `axum::serve` sets no such limits, so this loop hands each connection to hyper itself.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use axum::{
    Extension, Router,
    body::{Body, HttpBody},
    extract::Request,
    http::StatusCode,
    middleware::{self, Next},
    response::Response,
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::{self, Runtime},
    sync::Semaphore,
    time::{self, Instant},
};
use tokio_io_timeout::TimeoutWriter;

use crate::page;

const CONNECTIONS_MAX: usize = 256;
const HEAD_BYTES_MAX: usize = 64 << 10;
/// The longest reason fits, with every byte of it escaped.
const BODY_BYTES_MAX: usize = 256 << 10;
/// The form has every text of its run.
const EDIT_BYTES_MAX: usize = 2 << 20;
/// For the whole request, so that a client which sends a byte now and then cannot keep its connection.
const READ_TIME_MAX: Duration = Duration::from_secs(10);
const WRITE_STALL_MAX: Duration = Duration::from_secs(30);

/// When the whole request must have arrived.
#[derive(Clone, Copy)]
struct ReadDeadline(Instant);

pub(crate) struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    runtime: Runtime,
}

impl Listener {
    pub fn bind(listen: &str) -> io::Result<Self> {
        let socket = match listen.parse() {
            Ok(port) => std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?,
            Err(_) => std::net::TcpListener::bind(listen)?,
        };
        socket.set_nonblocking(true)?;
        let address = socket.local_addr()?;
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let socket = runtime.block_on(async { TcpListener::from_std(socket) })?;
        Ok(Self { socket, address, runtime })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn serve(&self, router: Router) -> ! {
        let router = router.layer(middleware::from_fn(read_body));
        let permits = Arc::new(Semaphore::new(CONNECTIONS_MAX));
        self.runtime.block_on(async {
            loop {
                let Ok((stream, _)) = self.socket.accept().await else {
                    // Most likely we are out of descriptors, until a connection ends.
                    time::sleep(Duration::from_millis(50)).await;
                    continue;
                };
                // Over the limit, the connection is closed at once.
                let Ok(permit) = Arc::clone(&permits).try_acquire_owned() else { continue };
                let router = router.clone();
                tokio::spawn(async move {
                    serve_connection(stream, router).await;
                    drop(permit);
                });
            }
        })
    }
}

async fn serve_connection(mut stream: TcpStream, router: Router) {
    let deadline = Instant::now() + READ_TIME_MAX;
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(ReadDeadline(deadline));
        router.call(request)
    });
    let mut timed = TimeoutWriter::new(&mut stream);
    timed.set_timeout(Some(WRITE_STALL_MAX));
    // An error is a client that has gone, or never spoke: browsers open connections ahead of need.
    let _ = http1::Builder::new()
        .keep_alive(false)
        // A client that hangs up keeps its permit until its answer is made, which bounds the threads.
        .half_close(true)
        .max_header_size(HEAD_BYTES_MAX)
        .timer(TokioTimer::new())
        .header_read_timeout(READ_TIME_MAX)
        .serve_connection(TokioIo::new(pin!(timed)), service)
        .await;
    // Closing with bytes unread would reset the connection, and the client would lose the answer.
    let _ = time::timeout_at(deadline, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}

/// Reads the whole body before any handler runs, so that no handler waits for a client.
async fn read_body(
    Extension(ReadDeadline(deadline)): Extension<ReadDeadline>,
    request: Request,
    next: Next,
) -> Response {
    let refuse = |status: StatusCode| page::plain(status, status.to_string().into());
    let (head, body) = request.into_parts();
    let bytes_max = if head.uri.path().ends_with("/edit") { EDIT_BYTES_MAX } else { BODY_BYTES_MAX };
    if body.size_hint().lower() > bytes_max as u64 {
        return refuse(StatusCode::PAYLOAD_TOO_LARGE);
    }
    match time::timeout_at(deadline, Limited::new(body, bytes_max).collect()).await {
        Ok(Ok(body)) => next.run(Request::from_parts(head, Body::from(body.to_bytes()))).await,
        Ok(Err(error)) if error.is::<LengthLimitError>() => refuse(StatusCode::PAYLOAD_TOO_LARGE),
        Ok(Err(_)) => refuse(StatusCode::BAD_REQUEST),
        Err(_) => refuse(StatusCode::REQUEST_TIMEOUT),
    }
}
