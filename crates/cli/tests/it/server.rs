//! A web server on loopback. `PUT` makes it a Bazel cache too.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
};

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Serves the folder for as long as the tests run.
    pub fn start(dir: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (dir, requests) = (dir.clone(), requests.clone());
                thread::spawn(move || answer(&stream, &dir, &requests));
            }
        });
        server
    }

    /// The requests since the last call, such as `GET /a`.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn answer(mut stream: &TcpStream, dir: &Path, requests: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let head: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let words = Vec::from_iter(head.first().map_or("", String::as_str).split([' ', '?']));
        let [method, path, ..] = words[..] else { return Ok(()) };
        let length =
            head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body)?;
        requests.lock().unwrap().push(format!("{method} {path}"));
        let file = dir.join(path.trim_start_matches('/').replace("%21", "!"));
        let found = if method == "PUT" {
            fs::create_dir_all(file.parent().unwrap())?;
            fs::write(file, body).map(|()| Vec::new())
        } else {
            fs::read(&file).or_else(|_| fs::read(file.join("index.html")))
        };
        let (status, body) = found.map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
        write!(
            stream,
            "HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {}\r\n\r\n",
            body.len()
        )?;
        stream.write_all(&body)?;
    }
}
