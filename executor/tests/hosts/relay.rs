//! Stands between an executor and PostgreSQL, and injects a fault into one statement.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
};

use handoff_test_support::Database;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelayFault {
    /// The statement is carried out, and the connection breaks before its reply.
    LoseReply,
    /// As `LoseReply`, and no connection works from then on.
    LoseReplyAndStayDown,
    /// The client's side breaks. The server has not seen the statement, and still holds the session.
    StrandRequest,
    /// The statement never arrives, and no connection works from then on.
    StayDown,
}

pub struct Relay {
    /// The database's, by way of the relay. Its short time-out keeps the executor's patience short.
    pub url: String,
    state: Arc<State>,
}

struct State {
    target: String,
    clients: Mutex<Vec<TcpStream>>,
    words: &'static str,
    fault: RelayFault,
    has_injected_fault: AtomicBool,
    is_down: AtomicBool,
    stranded: Mutex<Option<(TcpStream, Vec<u8>)>>,
}

impl Relay {
    /// Injects the fault into the first statement that holds these words.
    pub fn start(database: &Database, words: &'static str, fault: RelayFault) -> Self {
        Self::before(&Database::address(), &database.url(), words, fault)
    }

    /// Passes everything on until [`Relay::cut`]. `url` holds `target`, and ends in a query.
    pub fn pass_through(target: &str, url: &str) -> Self {
        Self::before(target, url, "words that no statement holds", RelayFault::LoseReply)
    }

    fn before(target: &str, url: &str, words: &'static str, fault: RelayFault) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = listener.local_addr().expect("a bound address").to_string();
        let state = Arc::new(State {
            target: target.into(),
            clients: Mutex::default(),
            words,
            fault,
            has_injected_fault: AtomicBool::default(),
            is_down: AtomicBool::default(),
            stranded: Mutex::default(),
        });
        let shared = state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !shared.is_down.load(SeqCst)) {
                let state = shared.clone();
                thread::spawn(move || state.serve(client));
            }
        });
        let seconds =
            if matches!(fault, RelayFault::StayDown | RelayFault::LoseReplyAndStayDown) { 2 } else { 10 };
        let url = url.replace(target, &address);
        Self { url: format!("{url}&connect_timeout={seconds}"), state }
    }

    /// Breaks every connection so far. New ones work.
    pub fn cut(&self) {
        for client in self.state.clients.lock().expect("no panic").drain(..) {
            // It may have closed already.
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    pub fn has_injected_fault(&self) -> bool {
        self.state.has_injected_fault.load(SeqCst)
    }

    /// Lets a stranded statement arrive late, and waits until the server is done with it.
    pub fn deliver_late(&self) {
        if let Some((mut server, request)) = self.state.stranded.lock().expect("no panic").take() {
            let _ = server.write_all(&request).and_then(|()| server.shutdown(Shutdown::Write));
            let _ = server.read_to_end(&mut Vec::new());
        }
    }
}

impl State {
    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        let mut server = TcpStream::connect(&self.target)?;
        self.clients.lock().expect("no panic").push(client.try_clone()?);
        let (mut replies, mut to_client) = (server.try_clone()?, client.try_clone()?);
        let is_muted = Arc::new(AtomicBool::new(false));
        let was_muted = is_muted.clone();
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = replies.read(&mut buffer)
                && !was_muted.load(SeqCst)
                && to_client.write_all(&buffer[..length]).is_ok()
            {}
            to_client.shutdown(Shutdown::Both)
        });
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = client.read(&mut buffer)?;
            let request = &buffer[..length];
            if request.is_empty() {
                return server.shutdown(Shutdown::Both);
            }
            if !String::from_utf8_lossy(request).contains(self.words)
                || self.has_injected_fault.swap(true, SeqCst)
            {
                server.write_all(request)?;
                continue;
            }
            self.is_down
                .store(matches!(self.fault, RelayFault::StayDown | RelayFault::LoseReplyAndStayDown), SeqCst);
            is_muted.store(true, SeqCst);
            match self.fault {
                // The client is cut off when the reply comes.
                RelayFault::LoseReply | RelayFault::LoseReplyAndStayDown => server.write_all(request)?,
                RelayFault::StayDown => return server.shutdown(Shutdown::Both),
                RelayFault::StrandRequest => {
                    *self.stranded.lock().expect("no panic") = Some((server, request.into()));
                    return client.shutdown(Shutdown::Both);
                }
            }
        }
    }
}
