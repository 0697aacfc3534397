// Times Porcupine's search on a history from generate-history, and prints the verdict, the
// seconds and the CPU seconds.
// Reading, splitting by key and dropping the operations that constrain nothing are not timed.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"syscall"
	"time"

	"github.com/anishathalye/porcupine"
)

const absent = -1

type event struct {
	Type, F      string
	Process, Key int
	Value        any
}

// A request finds `expected` in the register, unless it is unconditional, and leaves `value` there.
type request struct {
	unconditional   bool
	expected, value int
}

func toInt(value any) int {
	if value == nil {
		return absent
	}
	return int(value.(float64))
}

func makeRequest(completion event) request {
	if pair, isCas := completion.Value.([]any); isCas {
		return request{false, toInt(pair[0]), toInt(pair[1])}
	}
	return request{completion.F == "write", toInt(completion.Value), toInt(completion.Value)}
}

func readKeys(input io.Reader) (keys [][]porcupine.Operation) {
	decoder := json.NewDecoder(bufio.NewReader(input))
	invoked := map[int]int64{}
	for now := int64(0); decoder.More(); now++ {
		var next event
		if err := decoder.Decode(&next); err != nil {
			log.Fatal(err)
		}
		if next.Key == len(keys) {
			keys = append(keys, nil)
		}
		operation := porcupine.Operation{Input: makeRequest(next), Call: invoked[next.Process], Return: now}
		switch {
		case next.Type == "invoke":
			invoked[next.Process] = now
		case next.Type == "ok":
			keys[next.Key] = append(keys[next.Key], operation)
		case next.Type == "info" && next.F != "read":
			operation.Return, operation.Output = math.MaxInt64, "timed out"
			keys[next.Key] = append(keys[next.Key], operation)
		}
	}
	return keys
}

func getCPUSeconds() float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func main() {
	keys := readKeys(os.Stdin)
	model := porcupine.Model{
		Partition: func([]porcupine.Operation) [][]porcupine.Operation { return keys },
		Init:      func() any { return absent },
		Hash:      func(state any) uint64 { return uint64(state.(int)) },
		Step: func(state, input, timedOut any) (bool, any) {
			if current := input.(request); current.unconditional || current.expected == state.(int) {
				return true, current.value
			}
			return timedOut != nil, state
		},
	}
	start, cpu := time.Now(), getCPUSeconds()
	result := porcupine.CheckOperationsTimeout(model, nil, 10*time.Second)
	verdicts := map[porcupine.CheckResult]string{
		porcupine.Ok: "valid", porcupine.Illegal: "invalid", porcupine.Unknown: "unknown",
	}
	fmt.Printf("%s %.6f %.6f\n", verdicts[result], time.Since(start).Seconds(), getCPUSeconds()-cpu)
}
