//! A gate in front of an SMTP server, in the clear.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use crate::standins::{ACCOUNT, Fault, Gate, Receiver, gate::Passage};

/// The server's side of one conversation. It is told the empty text for its greeting.
pub type Answerer = Box<dyn FnMut(&str) -> String + Send>;

pub fn gated(token: &str, connect: impl Fn() -> Answerer + Send + 'static) -> Receiver {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let (url, gate) =
        (format!("smtp://{}", listener.local_addr().expect("a bound address")), Arc::<Gate>::default());
    let inner = gate.clone();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (answerer, gate) = (connect(), inner.clone());
            thread::spawn(move || serve_session(&stream, answerer, &gate));
        }
    });
    let settings = format!(
        "kind = 'email'\nurl = 'URL'\nstarttls = false\naccount = '{ACCOUNT}'\npassword.file = 'token'\n\
        from = 'Our news <news@example.org>'\nto = ['one@example.org', 'two@example.org']\n"
    );
    Receiver::new(url, gate, ()).reached_by(&settings, token)
}

fn serve_session(mut stream: &TcpStream, mut answer: Answerer, gate: &Gate) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut said = String::new();
    loop {
        let reply = answer(&said);
        stream.write_all(reply.as_bytes())?;
        if reply.starts_with("354") {
            break;
        }
        said = read_until(&mut reader, "\r\n")?;
    }
    let message = read_until(&mut reader, "\r\n.\r\n")?;
    let reply = match gate.pass(move || answer(&message)) {
        Passage::Answered(reply) => reply,
        Passage::Faked(Fault::Refusal) => "554 5.7.1 Message rejected as spam\r\n".into(),
        Passage::Faked(Fault::RateLimit) => "451 4.7.1 Rate limit exceeded\r\n".into(),
        Passage::Faked(_) => "Welcome to the network\r\n".into(),
        Passage::Silent => return Ok(()),
    };
    stream.write_all(reply.as_bytes())
}

fn read_until(reader: &mut impl BufRead, end: &str) -> io::Result<String> {
    let mut text = String::new();
    while !text.ends_with(end) {
        if reader.read_line(&mut text)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(text)
}

/// Lets a real server answer.
pub fn forward(address: &str) -> Answerer {
    let mut server = BufReader::new(TcpStream::connect(address).expect("the real server listens"));
    Box::new(move |said| {
        server.get_mut().write_all(said.as_bytes()).expect("the real server reads");
        let mut reply = String::new();
        loop {
            let line = read_until(&mut server, "\r\n").expect("the real server answers");
            reply += &line;
            if line.get(3..4) != Some("-") {
                return reply;
            }
        }
    })
}
