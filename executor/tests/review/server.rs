//! A running `executor serve`, and a client that writes its own requests.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Stdio},
};

use handoff_test_support::TestHome;

pub const PAGE: &str = "/runs/digest/2027-01-04T070000Z";

pub struct ReviewServer {
    child: Child,
    pub host: String,
    /// Empty if none was printed.
    pub token: String,
}

impl ReviewServer {
    pub fn start(home: &TestHome, options: &[&str]) -> Self {
        let mut command = home.command("executor");
        command.args(["serve", "-q", "--listen", "0"]).args(options).stdout(Stdio::piped());
        let mut child = command.spawn().expect("the executor starts");
        let mut url = String::new();
        BufReader::new(child.stdout.take().expect("it is piped")).read_line(&mut url).expect("it prints");
        let (host, query) = url.trim().trim_start_matches("http://").split_once('/').expect("an address");
        Self { child, host: host.into(), token: query.trim_start_matches("?token=").into() }
    }

    /// The whole answer to these bytes.
    pub fn send(&self, request: &str) -> String {
        let mut stream = TcpStream::connect(&self.host).expect("the server listens");
        stream.write_all(request.as_bytes()).expect("the server reads");
        let mut answer = String::new();
        stream.read_to_string(&mut answer).expect("the server answers");
        answer
    }

    pub fn ask(&self, line: &str, headers: &[&str], body: &str) -> String {
        let own_host = format!("Host: {}", self.host);
        let host = headers.iter().all(|header| !header.starts_with("Host")).then_some(&*own_host);
        let headers: String =
            headers.iter().copied().chain(host).map(|header| format!("{header}\r\n")).collect();
        self.send(&format!("{line} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()))
    }

    pub fn get(&self, path: &str) -> String {
        self.ask(&format!("GET {path}?token={}", self.token), &[], "")
    }

    pub fn post(&self, form: &str) -> String {
        self.ask(
            &format!("POST {PAGE}?token={}", self.token),
            &[&format!("Origin: http://{}", self.host)],
            form,
        )
    }
}

impl Drop for ReviewServer {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[track_caller]
pub fn assert_response(answer: String, status: u16, words: &str) -> String {
    assert!(
        answer.starts_with(&format!("HTTP/1.1 {status} ")) && answer.contains(words),
        "{words}:\n{answer}"
    );
    answer
}

pub fn cookie_in(answer: &str) -> String {
    let cookie = answer.split_once("set-cookie: ").and_then(|(_, rest)| rest.split(';').next());
    format!("Cookie: other=é; {}", cookie.expect("a cookie is set"))
}
