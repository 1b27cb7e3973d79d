//! The life of a holder: it listens, then connects, then carries messages until the browser or a caller ends it.

use std::net::Ipv4Addr;
use std::pin::pin;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use tokio::net::TcpListener;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::time::timeout;

use super::admission::{self, Arrival};
use super::methods::REVISION;
use super::protocol::{Notice, Purpose, Secret};
use super::record::{Files, Record};
use super::routes::Routes;
use super::upstream::Job;
use crate::base::caller::lock;
use crate::base::error::Result;
use crate::base::home::{self, state_io};
use crate::base::timing::{BROWSER_TIMEOUT, FAREWELL_TIMEOUT};
use crate::browser::link::{Link, Sender};
use crate::browser::miss::Miss;
use crate::browser::{Browser, Loss, Route, process};

/// The lock is taken and callers are let in before the browser is asked, so that any number of them share one dialog.
pub async fn run(job: &Job) -> Result<()> {
    process::leave_terminal();
    let files = Files(job.files.clone());
    let io = |cause| state_io(&files.0, cause);
    let holder_lock = home::open_private_file(&files.lock())?;
    // A caller takes the lock for a moment to see whether it is free.
    let locked = timeout(BROWSER_TIMEOUT, home::lock(&holder_lock, &files.0)).await;
    locked.map_err(|_| state_io(&files.lock(), "another holder has it"))??;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(io)?;
    let record = Record {
        revision: REVISION,
        folder: job.folder.clone(),
        pid: std::process::id(),
        port: listener.local_addr().map_err(io)?.port(),
        secret: Secret::generate().map_err(io)?,
        route: if job.headless.is_some() { Route::Pipe } else { Route::Held },
        is_connected: false,
    };
    files.write(&record)?;
    let (sender, arrivals) = mpsc::unbounded_channel();
    let listening = tokio::spawn(admission::listen(listener, record.secret.clone(), sender));

    let mut server = Server { arrivals, waiting: Vec::new() };
    let (last_notice, mut callers) = match server.await_connection(job).await {
        Ok(Connected { routes, carrying }) => {
            files.write(&Record { is_connected: true, ..record })?;
            // Our starter's folder could otherwise not be unmounted, or on Windows removed.
            job.files.ancestors().last().map(std::env::set_current_dir).transpose().map_err(io)?;
            let loss = server.serve(&routes, carrying).await;
            (Notice::Ended(loss), lock(&routes).take_callers())
        }
        Err(notice) => (notice, Vec::new()),
    };

    listening.abort();
    let removed = home::remove_if_present(&files.record());
    drop(holder_lock);
    server.waiting.extend(std::iter::from_fn(|| server.arrivals.try_recv().ok()).map(|arrival| arrival.link));
    callers.extend(server.waiting.iter().map(|link| link.sender.clone()));
    callers.iter().for_each(|caller| caller.send(last_notice.to_message()));
    // Each hangs up once it has read that. One that is suspended does not hold us back.
    timeout(FAREWELL_TIMEOUT, join_all(callers.iter().map(Sender::closed))).await.ok();
    removed
}

struct Server {
    arrivals: UnboundedReceiver<Arrival>,
    /// The callers that have no route yet, or that wait for our end.
    waiting: Vec<Link>,
}

struct Connected {
    routes: Arc<Mutex<Routes>>,
    /// It ends when the browser closes the connection.
    carrying: tokio::task::JoinHandle<()>,
}

impl Server {
    /// Without a connection, it gives what the callers are to be told.
    async fn await_connection(&mut self, job: &Job) -> Result<Connected, Notice> {
        // A failure must have somebody to hear of it, and a dialog somebody who wants it.
        let first = timeout(BROWSER_TIMEOUT, self.arrivals.recv()).await.ok().flatten();
        self.let_wait(first.ok_or(Notice::Ended(Loss::HolderEnded))?)?;
        let mut connecting = pin!(connect(job));
        loop {
            tokio::select! {
                connected = &mut connecting => return connected.map_err(Notice::Failed),
                Some(arrival) = self.arrivals.recv() => self.let_wait(arrival)?,
            }
        }
    }

    fn let_wait(&mut self, Arrival { purpose, link }: Arrival) -> Result<(), Notice> {
        self.waiting.retain(|link| !link.sender.is_closed());
        // A successor would raise a second dialog over the first.
        if purpose == Purpose::StopIfIdle {
            link.sender.send(Notice::InUse.to_message());
            return Ok(());
        }
        self.waiting.push(link);
        if purpose == Purpose::Stop { Err(Notice::Ended(Loss::Released)) } else { Ok(()) }
    }

    async fn serve(&mut self, routes: &Arc<Mutex<Routes>>, mut carrying: tokio::task::JoinHandle<()>) -> Loss {
        self.waiting.drain(..).for_each(|link| carry_commands(routes, link));
        loop {
            let Arrival { purpose, link } = tokio::select! {
                _ = &mut carrying => return Loss::BrowserClosed,
                Some(arrival) = self.arrivals.recv() => arrival,
            };
            match purpose {
                Purpose::Use => carry_commands(routes, link),
                Purpose::StopIfIdle if !lock(routes).is_idle() => link.sender.send(Notice::InUse.to_message()),
                Purpose::Stop | Purpose::StopIfIdle => {
                    self.waiting.push(link);
                    return Loss::Released;
                }
            }
        }
    }
}

async fn connect(job: &Job) -> Result<Connected, Miss> {
    let (Link { sender, mut receiver }, port) = job.connect().await?;
    let routes = Arc::new(Mutex::new(Routes::new(sender)));
    let shared = routes.clone();
    let carrying = tokio::spawn(async move {
        while let Some(message) = receiver.next().await {
            lock(&shared).route_from_browser(message);
        }
    });
    if let Some(port) = port {
        // For this one question, the holder is its own first caller.
        let (near, mut far) = Link::pair();
        carry_commands(&routes, near);
        let ready = timeout(BROWSER_TIMEOUT, far.receiver.next()).await;
        ready.map_err(|_| Miss::NoAnswer("timed out".into()))?;
        port.check_folder(&Browser::over(far.into_transport(), Route::Held), &job.folder).await?;
    }
    Ok(Connected { routes, carrying })
}

/// However the caller goes, its link closes, and all that it began in the browser ends.
fn carry_commands(routes: &Arc<Mutex<Routes>>, Link { sender, mut receiver }: Link) {
    let (caller, routes) = (lock(routes).admit(sender), routes.clone());
    tokio::spawn(async move {
        while let Some(command) = receiver.next().await {
            lock(&routes).route_command(caller, &command);
        }
        lock(&routes).remove(caller);
    });
}
