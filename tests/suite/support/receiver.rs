//! A local receiver of webhooks.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::wait_for;

#[derive(Debug, Clone)]
pub struct Received {
    /// The path and query.
    pub target: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
    pub at: Instant,
    /// The status that it was answered with; 0 if it never was.
    pub answered: u16,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub enum Answer {
    Status(u16),
    /// A status, a header line or none, and a body.
    Full(u16, Option<String>, String),
    Hang,
    /// A status, and a body that never ends.
    Babble(u16),
}

type Script = dyn FnMut(&Received, usize) -> Answer + Send;

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<(Vec<Received>, Box<Script>)>>,
}

impl Receiver {
    /// Answers 200 to everything.
    pub fn start() -> Self {
        Self::answering(|_, _| Answer::Status(200))
    }

    /// `script` is given each request and how many came before it.
    pub fn answering(script: impl FnMut(&Received, usize) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new((Vec::new(), Box::new(script) as Box<Script>)));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&shared);
                std::thread::spawn(move || converse(&stream, &state));
            }
        });
        Self { url, state }
    }

    pub fn requests(&self) -> Vec<Received> {
        self.state.lock().unwrap().0.clone()
    }

    /// All requests, once there are at least `count`.
    #[track_caller]
    pub fn wait_for(&self, count: usize) -> Vec<Received> {
        wait_for(&format!("{count} requests"), || Some(self.requests()).filter(|all| all.len() >= count))
    }
}

fn converse(mut stream: &TcpStream, state: &Mutex<(Vec<Received>, Box<Script>)>) -> io::Result<()> {
    let mut request = read(stream)?;
    let answer = {
        let (requests, script) = &mut *state.lock().unwrap();
        let answer = script(&request, requests.len());
        if let Answer::Status(status) | Answer::Full(status, ..) | Answer::Babble(status) = answer {
            request.answered = status;
        }
        requests.push(request);
        answer
    };
    let head = |status| format!("HTTP/1.1 {status} Scripted\r\nconnection: close\r\n");
    match answer {
        Answer::Status(status) => write!(stream, "{}\r\n", head(status)),
        Answer::Full(status, header, body) => {
            let header = header.map(|line| line + "\r\n").unwrap_or_default();
            stream.write_all(format!("{}{header}\r\n{body}", head(status)).as_bytes())
        }
        Answer::Hang => io::copy(&mut stream, &mut io::sink()).map(drop),
        Answer::Babble(status) => {
            write!(stream, "{}\r\n", head(status))?;
            loop {
                stream.write_all(&[b'a'; 4096])?;
                std::thread::sleep(Duration::from_millis(5));
            }
        }
    }
}

fn read(stream: &TcpStream) -> io::Result<Received> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?;
    let pairs = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> = pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let body = String::from_utf8(body).unwrap();
    Ok(Received { target: target.to_owned(), headers, body, at: Instant::now(), answered: 0 })
}
