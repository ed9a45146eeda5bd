// Goroutines that share a sync.Mutex, and otherwise sleep. It runs until its input ends.
package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

func main() {
	var mutex sync.Mutex
	for i := 0; i < 4; i++ {
		go func() {
			for {
				mutex.Lock()
				time.Sleep(5 * time.Millisecond)
				mutex.Unlock()
			}
		}()
	}
	fmt.Println("ready")
	io.Copy(io.Discard, os.Stdin)
}
