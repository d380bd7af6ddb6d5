package workload

import (
	"bytes"
	"compress/flate"
	"context"
	"hash/crc32"
	"io"
	"runtime"
	"sync"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

var flateWriters = sync.Pool{New: func() any {
	writer, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
	return writer
}}

func compressBlock(block string) []byte {
	writer := flateWriters.Get().(*flate.Writer)
	defer flateWriters.Put(writer)
	compressed := bytes.NewBuffer(make([]byte, 0, len(block)/2))
	writer.Reset(compressed)
	_, _ = io.WriteString(writer, block) // a bytes.Buffer does not fail
	_ = writer.Close()
	return compressed.Bytes()
}

// newCompression compresses blocks, and checksums the output in order.
func newCompression(lineCount int) Instance {
	blocks := splitChunks(makeText(lineCount))
	return (&problem[uint32]{
		serial: func() (checksum uint32) {
			for block := range blocks {
				checksum = crc32.Update(checksum, crc32.IEEETable, compressBlock(block))
			}
			return checksum
		},
		goroutines: func() (checksum uint32) {
			results := make(chan chan []byte, 4*runtime.GOMAXPROCS(0))
			go func() {
				defer close(results)
				for block := range blocks {
					result := make(chan []byte, 1)
					results <- result
					go func() { result <- compressBlock(block) }()
				}
			}()
			for result := range results {
				checksum = crc32.Update(checksum, crc32.IEEETable, <-result)
			}
			return checksum
		},
		task: func(*pool.Worker) (checksum uint32) {
			compress := func(_ context.Context, block string) ([]byte, error) { return compressBlock(block), nil }
			for compressed, err := range par.MapSeq(context.Background(), par.ToSeq2(blocks), compress) {
				if err != nil {
					panic(err) // only a panic in compress can cause it
				}
				checksum = crc32.Update(checksum, crc32.IEEETable, compressed)
			}
			return checksum
		},
	}).computeExpected()
}
