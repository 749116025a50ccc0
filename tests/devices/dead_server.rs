//! A PoCL-Remote server dies under a running split.
//!
//! That would fail every other test, so it takes a run of its own:
//! `SYCLONE_TEST_KILL_SERVER=1 ci/on remote cargo test --test devices dead_server`.

use std::env;
use std::time::Duration;

use syclone::ErrorKind;

use crate::common::Child;
use crate::plate::{self, Plate};
use crate::{all_queues, skip};

/// The process ids of the servers that `ci/on remote` has started for this run.
pub const SERVERS: &str = "SYCLONE_TEST_SERVERS";
const SIDE: usize = 32;

/// The child's end is part of the test: it must exit, with its queues and buffers dropped.
#[test]
fn gives_an_error_or_a_time_out() {
    let (Ok(servers), Some(_)) = (env::var(SERVERS), env::var_os("SYCLONE_TEST_KILL_SERVER")) else {
        return skip("it needs PoCL-Remote, and SYCLONE_TEST_KILL_SERVER=1");
    };
    let server: libc::pid_t = servers.split(' ').next_back().unwrap().parse().unwrap();
    assert!(server > 1);
    Child::new().run(|| {
        let (queues, mut plate) = (all_queues(), Plate::new(SIDE).unwrap());
        plate.advance(&queues, 3).unwrap();
        assert_eq!(plate.now.to_vec().unwrap(), plate::on_host(SIDE, 3));

        syclone::set_timeout(Some(Duration::from_secs(1)));
        plate.advance(&queues, 3).unwrap();
        // SAFETY: a signal touches no memory of this process.
        assert_eq!(unsafe { libc::kill(server, libc::SIGKILL) }, 0);

        let error = plate.advance(&queues, 20).and_then(|()| plate.now.to_vec()).unwrap_err();
        assert!([ErrorKind::Timeout, ErrorKind::Driver].contains(&error.kind()), "{error}");
        println!("the user sees: {error}");
        assert!(plate.now.to_vec().is_err());
        assert!(queues[1].wait().is_err());
    });
}
