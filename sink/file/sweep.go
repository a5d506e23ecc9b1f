package file

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
)

// A layout says which files are a sink's own. No other is ever touched.
type layout struct {
	root    string
	glob    string         // finds the candidates under root
	names   *regexp.Regexp // from namesOf; picks among them
	reserve int64          // room to leave for what is still being written
}

// namesOf matches the paths, with slashes, of the files that a name stands for
// and of their backups. toRegexp translates a piece of the name, and may make a
// group called "date".
func namesOf(name string, toRegexp func(string) string) *regexp.Regexp {
	stem, ext := splitName(name)
	return regexp.MustCompile(`^` + toRegexp(stem) + `(?P<backup>` + backupPattern + `)?` + toRegexp(ext) + `(?P<gzip>\.gz)?$`)
}

// singleLayout describes the file at path and its backups.
func singleLayout(path string, o *options) layout {
	dir, name := filepath.Split(path)
	return layout{root: dir, glob: "*", names: namesOf(name, regexp.QuoteMeta), reserve: o.maxSize}
}

// A storedFile is one of a layout's files.
type storedFile struct {
	path       string
	info       fs.FileInfo
	finished   bool // a backup, or the file of a day that is over
	isBackup   bool
	compressed bool
}

// list returns the layout's files, newest first.
func (l layout) list(o *options, now time.Time) []storedFile {
	const day = 24 * time.Hour
	var files []storedFile
	names, _ := fs.Glob(os.DirFS(l.root), l.glob) // fails only for a malformed glob
	for _, name := range names {
		match := l.names.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		part := func(group string) string {
			if i := l.names.SubexpIndex(group); i >= 0 {
				return match[i]
			}
			return ""
		}
		path := filepath.Join(l.root, name)
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		f := storedFile{path: path, info: info, isBackup: part("backup") != "", compressed: part("gzip") != ""}
		dated := part("date") != ""
		f.finished = f.isBackup || dated && o.periodOf(info.ModTime(), day) < o.periodOf(now, day)
		if f.finished || dated || !f.compressed {
			files = append(files, f)
		}
	}
	slices.SortFunc(files, func(a, b storedFile) int {
		return cmp.Or(b.info.ModTime().Compare(a.info.ModTime()), cmp.Compare(b.path, a.path))
	})
	return files
}

// sweep compresses and deletes finished files as the options ask, leaving
// those that a writer still has open. It returns its first failure.
func (l layout) sweep(o *options, now time.Time) (failure error) {
	if !o.compress && o.maxAge == 0 && o.maxTotalSize == 0 {
		return nil
	}
	files := l.list(o, now)
	var total int64
	for _, f := range files {
		if !f.finished {
			total += f.info.Size()
		}
	}
	total = max(total, l.reserve)
	overTotal := func() bool { return o.maxTotalSize > 0 && total > o.maxTotalSize }
	for _, f := range files {
		if !f.finished {
			continue
		}
		expired := o.maxAge > 0 && now.Sub(f.info.ModTime()) > o.maxAge
		if o.compress && !f.compressed && !expired && !overTotal() {
			failure = cmp.Or(failure, f.compress())
		}
		if total += f.info.Size(); expired || overTotal() {
			failure = cmp.Or(failure, f.ifUnused(f.remove))
		}
	}
	return failure
}

// ifUnused calls act with the file open and locked, unless it is in use, has
// been written since it was listed, or is gone.
func (f *storedFile) ifUnused(act func(*os.File) error) error {
	file, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if !tryLock(file, exclusive) {
		return nil
	}
	if info, err := os.Lstat(f.path); err != nil || !os.SameFile(info, f.info) || info.Size() != f.info.Size() {
		return nil
	}
	return act(file)
}

func (f *storedFile) remove(file *os.File) error {
	allowMove(file)
	return os.Remove(f.path)
}

// compress replaces the file with a gzip file of the same mode and age, if it
// is not in use.
func (f *storedFile) compress() error {
	target := f.path + gzipExt
	if !f.isBackup { // a late event may open a day's file at any time
		if err := f.ifUnused(f.makeBackup); err != nil || !f.isBackup {
			return err
		}
		if exists(target) {
			target = f.path + gzipExt
		}
	}
	return f.ifUnused(func(file *os.File) error { return f.replaceWithGzip(file, target) })
}

func (f *storedFile) makeBackup(file *os.File) error {
	backup, _ := freeBackupName(f.path, f.info.ModTime())
	allowMove(file)
	if err := os.Rename(f.path, backup); err != nil {
		return err
	}
	f.path, f.isBackup = backup, true
	return nil
}

// replaceWithGzip removes the original only when the copy is whole and on disk.
func (f *storedFile) replaceWithGzip(file *os.File, target string) error {
	dir, name := filepath.Split(f.path)
	draft := filepath.Join(dir, "."+name+".tmp")
	os.Remove(draft) // left by a crash
	info, err := writeGzip(draft, file, f.info)
	if err == nil {
		err = os.Rename(draft, target)
	}
	if err != nil {
		os.Remove(draft)
		return err
	}
	err = f.remove(file)
	f.path, f.info = target, info
	return err
}

func writeGzip(path string, from io.Reader, like fs.FileInfo) (fs.FileInfo, error) {
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	packer := gzip.NewWriter(to)
	_, err = io.Copy(packer, from)
	err = cmp.Or(err, packer.Close(), to.Chmod(like.Mode()), to.Sync(), to.Close(), os.Chtimes(path, time.Time{}, like.ModTime()))
	if err != nil {
		return nil, err
	}
	return os.Stat(path)
}
