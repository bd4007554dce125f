package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"

	"github.com/evalloop/evalloop/scorecard/importer"
)

// maxInputBytes limits a file, a download or standard input.
const maxInputBytes = importer.MaxInMemoryBytes

var errTooLarge = fmt.Errorf("input size exceeds the limit of %d GiB", maxInputBytes>>30)

// ReadBytes returns the content of standard input, a URL or a file. Its error includes the argument's name.
func (l *Loader) ReadBytes(ctx context.Context, argument string) (data []byte, err error) {
	switch {
	case argument == StdinArgument:
		data, err = l.readStdin(ctx)
	case IsURL(argument):
		data, err = l.downloadURL(ctx, argument)
	default:
		data, err = ReadFile(argument)
	}
	if err == nil {
		return data, nil
	}

	// These wrappers would repeat the name.
	if pathErr, found := errors.AsType[*fs.PathError](err); found {
		err = pathErr.Err
	} else if urlErr, found := errors.AsType[*url.Error](err); found {
		err = urlErr.Err
	}
	return nil, fmt.Errorf("%s: %w", FormatName(argument), err)
}

func (l *Loader) readStdin(ctx context.Context) ([]byte, error) {
	if l.hasReadStdin.Swap(true) {
		return nil, errors.New(`standard input ("-") can be used only once`)
	}

	// A read from a terminal cannot be interrupted. After Ctrl-C this goroutine stays blocked until the process exits.
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		_, err := io.Copy(writer, l.app.Stdin())
		writer.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	defer stop()
	return readLimitedBytes(reader, 0)
}

func (l *Loader) downloadURL(ctx context.Context, rawURL string) ([]byte, error) {
	errTimeout := fmt.Errorf("download timed out after %s; increase --timeout", l.app.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, l.app.Timeout, errTimeout)
	defer cancel()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("server returned HTTP %s", response.Status)
	}
	return readLimitedBytes(response.Body, response.ContentLength)
}

// ReadFile is os.ReadFile with a limit of 1 GiB.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return readLimitedBytes(file, info.Size())
}

// readLimitedBytes reads at most maxInputBytes into a buffer that is preallocated for expectedBytes.
func readLimitedBytes(reader io.Reader, expectedBytes int64) ([]byte, error) {
	if expectedBytes > maxInputBytes {
		return nil, errTooLarge
	}
	buffer := bytes.NewBuffer(make([]byte, 0, expectedBytes+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(reader, maxInputBytes+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > maxInputBytes {
		return nil, errTooLarge
	}
	return buffer.Bytes(), nil
}
