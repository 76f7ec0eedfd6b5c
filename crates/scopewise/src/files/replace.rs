//! Writes a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// Linux follows no more.
const MAX_LINKS: usize = 40;

/// Gives the file at `path` this text. If that fails, an earlier file is left as it was.
///
/// A symbolic link stays one, and a file keeps its permissions. A device, a pipe or an open descriptor such as
/// `/dev/stdout` cannot be replaced, so it is written to.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let earlier = match fs::metadata(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        earlier => earlier.ok(),
    };
    let Some(target) = target(path).filter(|_| earlier.as_ref().is_none_or(|it| it.is_file())) else {
        let mut stdout = io::stdout().lock();
        // The report follows on standard output, which has an offset of its own if it is a file.
        let is_stdout = same_file::Handle::stdout().is_ok_and(|out| {
            earlier.as_ref().is_some_and(|it| it.is_file())
                && same_file::Handle::from_path(path).is_ok_and(|it| it == out)
        });
        return match is_stdout {
            true => stdout.write_all(text.as_bytes()),
            false => File::options().append(true).open(path)?.write_all(text.as_bytes()),
        };
    };
    // Renaming would get round a file's protection.
    let existing = earlier.as_ref().map(|_| File::options().write(true).open(&target)).transpose()?;
    let directory = target.parent().unwrap_or(Path::new("."));
    // `File::create_new` gives the permissions of any new file, and its errors do not name the temporary one.
    let draft = tempfile::Builder::new().prefix(".scopewise").make_in(directory, |path| File::create_new(path));
    let mut draft = match (draft, existing) {
        (Err(error), Some(file)) if error.kind() == ErrorKind::PermissionDenied => return overwrite(file, text),
        (draft, _) => draft?,
    };
    if let Some(earlier) = &earlier {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, but a member may give it to a group.
            let _ = fchown(draft.as_file(), Some(earlier.uid()), Some(earlier.gid()))
                .or_else(|_| fchown(draft.as_file(), None, Some(earlier.gid())));
        }
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    draft.as_file_mut().write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    match draft.persist(&target) {
        // A file that is mounted into a container, or another user's in a sticky directory.
        Err(failure) if matches!(failure.error.kind(), ErrorKind::ResourceBusy | ErrorKind::PermissionDenied) => {
            overwrite(File::options().write(true).open(&target)?, text)
        }
        result => result.map(drop).map_err(|failure| failure.error),
    }
}

/// Where the links at `path` lead, whether or not a file is there. `None` if that is a descriptor of a process.
fn target(path: &Path) -> Option<PathBuf> {
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MAX_LINKS {
        let directory = path.parent()?.to_owned();
        if directory.canonicalize().is_ok_and(|real| real.starts_with("/proc") || real == Path::new("/dev/fd")) {
            return None;
        }
        match fs::read_link(&path) {
            Ok(next) => path = directory.join(next),
            Err(_) => break,
        }
    }
    Some(path)
}

/// For a file that can be written but not replaced. It grows first, since running out of room is what can fail.
fn overwrite(mut file: File, text: &str) -> io::Result<()> {
    let length = file.seek(SeekFrom::End(0))?;
    let (start, growth) = text.as_bytes().split_at(text.len().min(length as usize));
    if let Err(error) = file.write_all(growth).and_then(|()| file.sync_all()) {
        return file.set_len(length).and(Err(error));
    }
    file.rewind()?;
    file.write_all(start)?;
    file.set_len(text.len() as u64)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::os::unix::fs::{PermissionsExt, symlink};

    #[test]
    fn links_and_permissions_stay() {
        let directory = tempfile::tempdir().unwrap();
        let [link, file, plain] = ["link", "file", "plain"].map(|name| directory.path().join(name));
        let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        symlink("file", &link).unwrap();
        replace(&link, "first").unwrap();
        fs::write(&plain, "").unwrap();
        assert_eq!(mode(&file), mode(&plain));

        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        replace(&link, "next").unwrap();
        assert!(link.is_symlink());
        assert_eq!((fs::read_to_string(&file).unwrap(), mode(&file)), ("next".to_owned(), 0o640));
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 3);
    }

    #[test]
    fn a_file_that_is_overwritten_grows_and_shrinks() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for text in ["short", "a longer text", "end"] {
            overwrite(file.reopen().unwrap(), text).unwrap();
            assert_eq!(fs::read_to_string(file.path()).unwrap(), text);
        }
    }
}
