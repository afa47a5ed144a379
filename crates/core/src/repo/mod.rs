//! Facts about folders and repositories.

mod git;
pub mod paths;
mod project;
mod since;

pub(crate) use git::{Git, Logged};
pub use git::{NoGit, Snapshot};
pub use project::Project;
pub(crate) use project::{Checkout, repository_of};
pub use since::{Fate, Since};
