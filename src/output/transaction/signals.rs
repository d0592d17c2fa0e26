//! Keeps a signal from ending the process in the middle of a write.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::{consts, flag, low_level};

#[cfg(unix)]
const ENDING_SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM, consts::SIGHUP, consts::SIGQUIT];
#[cfg(not(unix))]
const ENDING_SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM];

struct Handlers {
    may_end: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

/// A handler can't be taken away again, so it does what the signal would have done whenever nothing is held.
static HANDLERS: LazyLock<Handlers> = LazyLock::new(|| {
    let handlers = Handlers { may_end: Arc::default(), received: Arc::default() };
    for &signal in ENDING_SIGNALS {
        _ = flag::register_usize(signal, Arc::clone(&handlers.received), signal as usize);
        _ = flag::register_conditional_default(signal, Arc::clone(&handlers.may_end));
    }
    handlers
});

/// A signal that comes while this exists ends the process when it is dropped.
pub struct HeldSignals(&'static Handlers);

impl HeldSignals {
    pub fn new() -> Self {
        HANDLERS.may_end.store(false, Ordering::SeqCst);
        Self(&HANDLERS)
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        self.0.may_end.store(true, Ordering::SeqCst);
        let signal = self.0.received.load(Ordering::SeqCst);
        if signal != 0 {
            _ = low_level::emulate_default_handler(signal as i32);
        }
    }
}

/// Makes a write past `ulimit -f` fail as on a full disk, where it would end the process.
pub fn survive_size_limit() {
    #[cfg(unix)]
    {
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(|| _ = flag::register(consts::SIGXFSZ, Arc::default()));
    }
}
