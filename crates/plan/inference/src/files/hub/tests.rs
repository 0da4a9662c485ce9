//! Downloads from a mock Hub on the loopback interface.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc::{self, Receiver},
    thread,
};

use tempfile::TempDir;

use super::*;

const TOKEN: &str = "hf_not_a_real_token";
/// The SHA-256 of `abc`.
const ETAG: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// Gives one answer to each request in turn, then stops listening.
struct Server {
    url: String,
    requests: Receiver<String>,
}

impl Server {
    fn start(answers: Vec<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            for answer in answers {
                let (mut stream, _) = listener.accept().unwrap();
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                sender
                    .send(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
                    .unwrap();
                stream.write_all(answer.as_bytes()).unwrap();
            }
        });
        Self { url, requests }
    }

    fn requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

fn answer(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} Mock\r\nconnection: close\r\n{headers}\r\n\r\n{body}")
}

fn description(etag: &str) -> String {
    answer(200, &format!("x-repo-commit: c0ffee\r\netag: \"{etag}\"\r\ncontent-length: 3"), "")
}

fn content(body: &str) -> String {
    answer(200, "content-length: 3", body)
}

fn settings(variables: &[(&str, &str)]) -> HubSettings {
    HubSettings::from_variables(|name| {
        variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string())
    })
}

fn find(home: &TempDir, server: &Server, offline: &str) -> Result<Option<PathBuf>, InferenceError> {
    let home = ("HF_HOME", home.path().to_str().unwrap());
    let variables = [home, ("HF_ENDPOINT", &server.url), ("HF_TOKEN", TOKEN), ("HF_HUB_OFFLINE", offline)];
    HubRepository::new("owner/model", settings(&variables))?.find(&["weights"])
}

#[test]
fn a_file_is_downloaded_once_into_pythons_layout() {
    let home = TempDir::new().unwrap();
    let hub = Server::start(vec![description(ETAG), content("abc")]);
    let file = find(&home, &hub, "0").unwrap().unwrap();
    let folder = home.path().join("hub/models--owner--model");
    assert_eq!(file, folder.join("snapshots/c0ffee/weights"));
    assert_eq!(fs::read_to_string(&file).unwrap(), "abc");
    assert_eq!(fs::read_to_string(folder.join("refs/main")).unwrap(), "c0ffee");
    assert!(hub.requests()[1].starts_with("GET /owner/model/resolve/main/weights "));
    // The server has no answers left.
    assert_eq!(find(&home, &hub, "0").unwrap(), Some(file));
}

#[test]
fn the_token_goes_to_the_hub_and_not_to_the_store_it_redirects_to() {
    let store = Server::start(vec![content("abc")]);
    let headers = format!("x-repo-commit: c0ffee\r\nx-linked-etag: \"{ETAG}\"\r\nlocation: {}", store.url);
    let hub = Server::start(vec![answer(302, &headers, ""); 2]);
    let home = TempDir::new().unwrap();
    assert_eq!(fs::read_to_string(find(&home, &hub, "0").unwrap().unwrap()).unwrap(), "abc");
    assert_eq!(hub.requests().iter().filter(|request| request.contains(TOKEN)).count(), 2);
    assert!(!store.requests()[0].contains(TOKEN));
}

#[test]
fn a_broken_download_resumes_or_starts_again_as_the_server_chooses() {
    for rest in [answer(206, "content-length: 2", "bc"), content("abc")] {
        let hub = Server::start(vec![description(ETAG), content("a"), description(ETAG), rest]);
        let home = TempDir::new().unwrap();
        assert!(find(&home, &hub, "0").unwrap_err().hint().contains("try again"));
        assert_eq!(fs::read_to_string(find(&home, &hub, "0").unwrap().unwrap()).unwrap(), "abc");
        assert!(hub.requests()[3].contains("range: bytes=1-"));
    }
}

#[test]
fn a_file_with_the_wrong_hash_is_not_kept() {
    let home = TempDir::new().unwrap();
    let hub = Server::start(vec![description(ETAG), content("abd")]);
    assert!(find(&home, &hub, "0").unwrap_err().to_string().contains("wrong size or hash"));
    assert_eq!(fs::read_dir(home.path().join("hub/models--owner--model/blobs")).unwrap().count(), 0);
}

#[test]
fn a_refusal_says_what_to_do_and_holds_no_token() {
    let hub = Server::start(vec![answer(401, "content-length: 0", ""), answer(404, "content-length: 0", "")]);
    let home = TempDir::new().unwrap();
    let error = find(&home, &hub, "0").unwrap_err();
    assert!(error.to_string().contains("401") && error.hint().contains("HF_TOKEN"));
    assert!(!format!("{error:?}").contains(TOKEN));
    assert_eq!(find(&home, &hub, "0").unwrap(), None);
}

#[test]
fn offline_mode_sends_nothing() {
    let home = TempDir::new().unwrap();
    let hub = Server::start(vec![description(ETAG)]);
    assert!(find(&home, &hub, "TRUE").unwrap_err().to_string().contains("HF_HUB_OFFLINE"));
    assert!(hub.requests().is_empty());
}

#[test]
fn neither_a_name_nor_a_header_leads_out_of_the_cache() {
    for name in ["", "../model", "a/b/c", "/model", "owner/model?x", "two words"] {
        assert!(HubRepository::new(name, settings(&[("HF_HOME", "home")])).is_err(), "{name:?}");
    }
    let home = TempDir::new().unwrap();
    let hub = Server::start(vec![description("../x")]);
    assert!(find(&home, &hub, "0").unwrap_err().to_string().contains("ETag"));
}

#[test]
fn the_most_specific_variable_places_the_cache() {
    let variables = [("HF_HUB_CACHE", "a"), ("HF_HOME", "b"), ("XDG_CACHE_HOME", "c")];
    for (first, cache) in ["a", "b/hub", "c/huggingface/hub"].into_iter().enumerate() {
        assert_eq!(settings(&variables[first..]).cache, Some(cache.into()));
    }
}
