//! Keeping the cache up with a long job, so that neither its end nor a query meanwhile has every block to build.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};

use super::cache::{Claim, Fresh};
use crate::error::Result;
use crate::store::{Store, Writer};

/// A thread that builds blocks, for the job to save in its own transactions. Dropping this ends it.
pub struct Builder {
    orders: Sender<Claim>,
    built: Receiver<Option<Fresh>>,
    /// Claimed in the open transaction, which the thread cannot see yet.
    unsent: Vec<Claim>,
    awaited: usize,
}

impl Builder {
    pub fn start<'scope>(scope: &'scope Scope<'scope, '_>, store: &Store) -> Option<Self> {
        let own = Store::open(store.path()).ok()??;
        let ((orders, claims), (deliver, built)) = (mpsc::channel::<Claim>(), mpsc::sync_channel(0));
        let work = move || claims.iter().try_for_each(|claim| deliver.send(claim.build(&own).ok()).ok());
        thread::Builder::new().spawn_scoped(scope, work).ok()?;
        Some(Self { orders, built, unsent: Vec::new(), awaited: 0 })
    }

    /// Call it often, within a transaction that follows the commit of the last `claim`.
    pub fn tend(&mut self, writer: &Writer) -> Result<()> {
        self.awaited += self.unsent.drain(..).filter_map(|claim| self.orders.send(claim).ok()).count();
        let Ok(fresh) = self.built.try_recv() else { return Ok(()) };
        self.awaited -= 1;
        fresh.map_or(Ok(()), |fresh| writer.keep(fresh))
    }

    /// Call it just before a commit.
    pub fn claim(&mut self, writer: &Writer) -> Result<()> {
        if self.awaited == 0 {
            self.unsent = writer.claim_missing()?;
        }
        Ok(())
    }
}
