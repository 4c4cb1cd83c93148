//! An indexed file that reads the next locus while its caller analyses this one.

use super::{Error, Piece, Request, open_index, query};
use compressed::index::Index;
use numeric::Progress;
use numeric::parallel::Ahead;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

type Coming = Option<(Arc<Request>, Ahead<Result<Vec<Piece>, Error>>)>;

pub struct IndexedFile {
    path: PathBuf,
    index: Arc<Index>,
    coming: Mutex<Coming>,
}

impl IndexedFile {
    pub fn open(path: &Path, index: &Path) -> Result<Self, Error> {
        Ok(Self { path: path.into(), index: Arc::new(open_index(path, index)?), coming: Mutex::new(None) })
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    fn coming(&self) -> MutexGuard<'_, Coming> {
        self.coming.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts on the `request` that is likely to be the next, if `threads` are more than one.
    pub fn expect(&self, request: Request, threads: usize) {
        let request = Arc::new(request);
        let (path, index, shared) = (self.path.clone(), Arc::clone(&self.index), Arc::clone(&request));
        let job = Ahead::start(threads, move |progress| query(&path, &index, &shared, progress));
        *self.coming() = job.map(|job| (request, job));
    }

    pub fn is_expecting(&self, request: &Request) -> bool {
        self.coming().as_ref().is_some_and(|(expected, _)| **expected == *request)
    }

    pub fn read(&self, request: &Request, progress: &Progress) -> Result<Vec<Piece>, Error> {
        let started = self.coming().take().filter(|(expected, _)| **expected == *request);
        let finished = started.map(|(_, job)| job.finish(progress)).transpose()?.flatten();
        finished.unwrap_or_else(|| query(&self.path, &self.index, request, progress))
    }
}
