//! Reading small text files, and writing our own so that a crash leaves either the old or the new one.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{ErrorKind, Read, Seek, Write};
use std::path::Path;

use crate::{Error, Result};

/// The largest settings file, handoff or checkpoint that is read.
pub const MAX_TEXT_FILE: u64 = 32 << 20;

/// Opens a regular file. Anything else is refused, because opening a pipe would block.
pub fn open(path: &Path) -> Result<File> {
    require_regular(path)?;
    File::open(path).map_err(Error::io(path))
}

pub(crate) fn require_regular(path: &Path) -> Result<()> {
    let is_file = fs::metadata(path).map_err(Error::io(path))?.is_file();
    if is_file { Ok(()) } else { Err(Error::format(path, "not a regular file")) }
}

/// The bytes of a file within [`MAX_TEXT_FILE`], or `None` when there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let file = match open(path) {
        Err(Error::Io { source, .. }) if is_absent(&source) => return Ok(None),
        other => other?,
    };
    if file.metadata().map_err(Error::io(path))?.len() > MAX_TEXT_FILE {
        return Err(Error::format(path, format!("larger than the limit of {} MiB", MAX_TEXT_FILE >> 20)));
    }
    let mut bytes = Vec::new();
    (&file).read_to_end(&mut bytes).map_err(Error::io(path))?;
    Ok(Some(bytes))
}

/// The UTF-8 text of a file, byte for byte, or `None` when there is no such file.
pub fn read_exact_text(path: &Path) -> Result<Option<String>> {
    let text = read(path)?.map(String::from_utf8).transpose();
    text.map_err(|_| Error::format(path, "not UTF-8 text; save it as UTF-8"))
}

/// Like [`read_exact_text`], without a byte-order mark.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read_exact_text(path)?.map(|text| text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text)))
}

/// When a file or folder was last written.
pub fn modified(path: &Path) -> Option<jiff::Timestamp> {
    fs::metadata(path).and_then(|meta| meta.modified()).ok()?.try_into().ok()
}

/// Whether `error` says that the path does not exist, as opposed to being unreadable.
pub fn is_absent(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Creates a folder and its parents, for the owner only.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(Error::io(path))
}

/// Opens a file for reading and writing, creating it and its folder for the owner only.
pub fn open_private(path: &Path) -> Result<File> {
    create_private_dir(folder_of(path))?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path).map_err(Error::io(path))
}

/// Replaces what an open file holds. For files that are locked while in use, which a rename would undo.
pub(crate) fn overwrite(file: &mut File, bytes: &[u8]) -> std::io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}

/// Replaces one of our own files in a single step, for the owner only.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    create_private_dir(folder_of(path))?;
    replace(path, bytes, None)
}

/// Replaces one of the user's files in a single step. A link stays a link and the mode is kept.
pub fn write_users(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = match fs::canonicalize(path) {
        Ok(target) => target,
        Err(_) => fs::read_link(path).map_or_else(|_| path.to_owned(), |dangling| folder_of(path).join(dangling)),
    };
    fs::create_dir_all(folder_of(&target)).map_err(Error::io(path))?;
    replace(&target, bytes, fs::metadata(&target).ok().map(|old| old.permissions()))
}

/// Removes a file or a folder with all that it holds; one that is already gone is fine.
pub fn remove(path: &Path) -> Result<()> {
    let is_folder = fs::symlink_metadata(path).is_ok_and(|meta| meta.is_dir());
    match if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if !is_absent(&error) => Err(Error::io(path)(error)),
        _ => Ok(()),
    }
}

fn replace(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> Result<()> {
    let attempt = || {
        let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
        file.write_all(bytes)?;
        if let Some(permissions) = permissions {
            file.as_file().set_permissions(permissions)?;
        }
        // Without this, a power cut after the rename can leave an empty file in place of a good one.
        file.as_file().sync_data()?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    attempt().map_err(Error::io(path))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}
