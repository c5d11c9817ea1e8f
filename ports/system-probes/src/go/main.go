// Goroutines, preemption and faults by signals, panics, cgo and a child process.
package main

// static int twice(int x) { return 2 * x; }
import "C"

import (
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

func expect(holds bool, what string) {
	if !holds {
		panic(what)
	}
}

// The runtime turns the fault into a panic by rewriting the signal's context.
func fault(pointer *int) (recovered any) {
	defer func() { recovered = recover() }()
	return *pointer
}

func main() {
	_, isFault := fault(nil).(runtime.Error)
	expect(isFault, "a fault is a panic")

	// Only a signal stops this loop for the collector.
	go func() {
		for {
		}
	}()
	time.Sleep(10 * time.Millisecond)
	runtime.GC()

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	expect(syscall.Kill(os.Getpid(), syscall.SIGUSR1) == nil && <-signals == syscall.SIGUSR1, "a signal arrives")
	expect(C.twice(21) == 42, "C is called")
	child := exec.Command("/bin/sh", "-c", "exit 3")
	expect(child.Run() != nil && child.ProcessState.ExitCode() == 3, "a child runs")
}
