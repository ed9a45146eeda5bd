//! One slow holder and three quick waiters on a "mutex", an "rwlock" or a "parking-lot" mutex, beside
//! two idle pools. With "idle", only the holder runs. It runs until its input ends.
use std::io::Read;
use std::sync::{mpsc, Condvar, Mutex, RwLock};
use std::thread;
use std::time::Duration;

static MUTEX: Mutex<()> = Mutex::new(());
static RWLOCK: RwLock<()> = RwLock::new(());
static POOL: (Mutex<bool>, Condvar) = (Mutex::new(false), Condvar::new());
#[cfg(feature = "parking_lot")]
static PARKED: parking_lot::Mutex<()> = parking_lot::const_mutex(());

#[inline(never)]
fn use_lock(which: &str, hold: Duration) {
    match which {
        "mutex" => MUTEX.lock().map(|_guard| thread::sleep(hold)).unwrap(),
        "rwlock" if hold.is_zero() => drop(RWLOCK.read().unwrap()),
        "rwlock" => RWLOCK.write().map(|_guard| thread::sleep(hold)).unwrap(),
        #[cfg(feature = "parking_lot")]
        "parking-lot" => {
            let _guard = PARKED.lock();
            thread::sleep(hold);
        }
        _ => panic!("no such lock"),
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let mut senders: Vec<mpsc::Sender<()>> = Vec::new();

    for _ in 0..4 {
        let (sender, receiver) = mpsc::channel();
        senders.push(sender);
        thread::spawn(move || receiver.recv());
        thread::spawn(|| drop(POOL.1.wait_while(POOL.0.lock().unwrap(), |work| !*work)));
    }
    for index in 0..if arguments.len() > 2 { 1 } else { 4 } {
        let which = arguments[1].clone();
        thread::spawn(move || loop {
            use_lock(&which, Duration::from_millis(if index == 0 { 10 } else { 0 }));
            thread::sleep(Duration::from_millis(1));
        });
    }
    println!("ready");
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    std::process::exit(0);
}
