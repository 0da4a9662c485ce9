//! An SMTP server with a login and no TLS, after RFC 5321. It takes mail only for example.org.

use std::sync::{Arc, Mutex};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::TOKEN;
use crate::standins::{ACCOUNT, Receiver, gate::lock, smtp};

/// Each effect has the `recipients` of its envelope, and the `message` as it came.
pub fn email() -> Receiver {
    let inbox = Arc::<Mutex<Vec<Value>>>::default();
    let filled = inbox.clone();
    smtp::gated(TOKEN, move || answerer(filled.clone())).with_effect_reader(move || lock(&inbox).clone())
}

fn answerer(inbox: Arc<Mutex<Vec<Value>>>) -> smtp::Answerer {
    let login = format!("AUTH PLAIN {}", BASE64_STANDARD.encode(format!("\0{ACCOUNT}\0{TOKEN}")));
    let (mut is_signed_in, mut recipients) = (false, Vec::new());
    Box::new(move |said| {
        let reply = match (said.get(..4).unwrap_or_default(), said.trim_end()) {
            _ if said.ends_with("\r\n.\r\n") => {
                lock(&inbox).push(json!({ "recipients": recipients, "message": said }));
                "250 2.0.0 Queued"
            }
            ("", _) => "220 mail.example.org ESMTP",
            ("EHLO", _) => "250-mail.example.org\r\n250 AUTH PLAIN",
            ("AUTH", line) => {
                is_signed_in = line == login;
                if is_signed_in { "235 2.7.0 Welcome" } else { "535 5.7.8 Bad credentials" }
            }
            ("QUIT", _) => "221 Bye",
            _ if !is_signed_in => "530 5.7.0 Authentication required",
            ("RCPT", line) if !line.ends_with("@example.org>") => "550 5.1.1 No such user",
            ("RCPT", line) => {
                recipients.extend(line.split(['<', '>']).nth(1).map(str::to_owned));
                "250 OK"
            }
            ("DATA", _) => "354 Go ahead",
            _ => "250 OK",
        };
        format!("{reply}\r\n")
    })
}
