// Goroutines that append to one file, and so wait for its inode's lock.
package main

import (
	"os"
	"sync"
	"time"
)

func writeBlock(file *os.File, block []byte) {
	file.WriteAt(block, 0) // the line of writeBlock
}

//go:noinline
func appendRecord(file *os.File, block []byte) {
	writeBlock(file, block) // the line of appendRecord
}

func main() {
	var group sync.WaitGroup
	end := time.Now().Add(300 * time.Millisecond)
	for i := 0; i < 4; i++ {
		file, err := os.OpenFile(os.Args[1], os.O_CREATE|os.O_WRONLY, 0600)
		if err != nil {
			panic(err)
		}
		group.Add(1)
		go func() {
			defer group.Done()
			for block := make([]byte, 4<<20); time.Now().Before(end); {
				appendRecord(file, block)
			}
		}()
	}
	group.Wait()
}
