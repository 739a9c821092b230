package input

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// maxExpansion is how many times its own size an archive may unpack to, beyond MaxFileSize.
// Text shrinks to a tenth or so; a bomb, to a thousandth.
const maxExpansion = 200

// addArchive stores a chart or an artifact, unless it is no archive that Files could read.
func (f *Fetcher) addArchive(want string, body io.Reader) (digest string, err error) {
	return f.cache.add(want, func(w io.Writer) error {
		download := &firstError{Reader: io.TeeReader(Limit(body, maxArchiveSize), w)}
		err := walkArchive(download, func(Entry) error { return nil })
		_, _ = io.Copy(io.Discard, download) // download has the error
		if download.err == nil && err != nil {
			return unusableError{err}
		}
		return download.err
	})
}

// firstError tells a failed download from a bad archive.
type firstError struct {
	io.Reader
	err error
}

func (r *firstError) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err = r.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// walkArchive visits the files and links of a tar archive, which may be compressed with gzip.
func walkArchive(archive io.Reader, visit func(Entry) error) error {
	packed := &limited{Reader: archive, limit: maxArchiveSize}
	buffered := bufio.NewReader(packed)
	unpacked := &limited{Reader: buffered, limit: maxUnpackedSize}
	magic, _ := buffered.Peek(2) // a failure comes again at the next read
	if len(magic) == 0 {
		return notArchive(io.ErrUnexpectedEOF)
	}
	if bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		decompressed, err := gzip.NewReader(buffered)
		if err != nil {
			return notArchive(err)
		}
		unpacked.Reader = decompressed
	}
	files := tar.NewReader(unpacked)
	var sizes int64 // a sparse file is larger than its part of the archive
	for count := 0; ; count++ {
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, tooLarge(maxUnpackedSize)):
			return fmt.Errorf("unpacked, %w", err)
		case err != nil:
			return notArchive(err)
		case count == maxFiles:
			return errTooManyFiles
		case header.Size > MaxFileSize:
			return fmt.Errorf("%q: %w", header.Name, tooLarge(MaxFileSize))
		case max(sizes, unpacked.read) > MaxFileSize+maxExpansion*packed.read:
			return fmt.Errorf("it unpacks to over %d times its size, which no real archive does; check where it came from", maxExpansion)
		}
		sizes += header.Size
		entry := Entry{Path: path.Clean(strings.TrimLeft(header.Name, "/")), Size: header.Size}
		switch header.Typeflag {
		case tar.TypeReg:
			entry.Content = files
		case tar.TypeSymlink:
			entry.Link = header.Linkname
		case tar.TypeLink: // its target is from the root
			entry.Link = strings.Repeat("../", strings.Count(entry.Path, "/")) + header.Linkname
		default:
			continue
		}
		if !fs.ValidPath(entry.Path) || entry.Path == "." {
			return fmt.Errorf("the archive has a file outside itself, %q; check where it came from", header.Name)
		}
		err = visit(entry)
		if err != nil {
			return err
		}
	}
}

var errTooManyFiles = fmt.Errorf("it has more than %d files, which is the most that syncd reads; use a smaller one", maxFiles)

func notArchive(cause error) error {
	return fmt.Errorf("it is not a tar archive (%s); check the URL, and that no login page is in front of it", cause.Error())
}
