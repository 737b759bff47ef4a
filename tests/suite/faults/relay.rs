//! A network between the service and its database that a test can break.

use std::time::Duration;

use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::watch;
use url::Url;

use crate::support::{PATIENCE, block_on};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    Up,
    /// Connections are closed at once.
    Cut,
    /// Connections go silent for good, as when a host vanishes: neither end is told.
    Lost,
}

pub struct Relay {
    pub url: Url,
    link: watch::Sender<Link>,
}

impl Relay {
    pub fn to(database: &Url) -> Self {
        let options = PgConnectOptions::from_url(database).unwrap();
        let (link, state) = watch::channel(Link::Up);
        let port = block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let port = listener.local_addr().unwrap().port();
            tokio::spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(carry(client, options.clone(), state.clone()));
                }
            });
            port
        });
        let mut url = database.clone();
        url.set_query(None);
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(port)).unwrap();
        Self { url, link }
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }
}

async fn carry(
    mut client: TcpStream,
    to: PgConnectOptions,
    mut state: watch::Receiver<Link>,
) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    let copy = async {
        match to.get_socket() {
            Some(folder) => {
                let socket = folder.join(format!(".s.PGSQL.{}", to.get_port()));
                copy_bidirectional(&mut client, &mut UnixStream::connect(socket).await?).await
            }
            None => {
                let mut server = TcpStream::connect((to.get_host(), to.get_port())).await?;
                server.set_nodelay(true)?;
                copy_bidirectional(&mut client, &mut server).await
            }
        }
    };
    let mut copy = std::pin::pin!(copy);
    let broken = async { state.wait_for(|&link| link != Link::Up).await.map(|link| *link) };
    let silence = tokio::select! {
        biased;
        link = broken => if matches!(link, Ok(Link::Lost)) { 10 * PATIENCE } else { Duration::ZERO },
        copied = &mut copy => return copied.map(drop),
    };
    tokio::time::sleep(silence).await;
    Ok(())
}
