// Package cudatest gives tests a GPU, or skips them and says what is missing.
package cudatest

import (
	"os"
	"sync"
	"testing"

	"github.com/shufflebench/shufflebench/internal/cuda"
)

// Require skips the test when there is no GPU. With SHUFFLEBENCH_REQUIRE_GPU=1
// it fails the test instead. It makes no context.
func Require(t testing.TB) {
	t.Helper()
	if _, err := cuda.Devices(); err != nil {
		Missing(t, "a GPU", err)
	}
}

// Missing ends a GPU test that lacks something, in the way that Require does.
func Missing(t testing.TB, what string, why error) {
	t.Helper()
	if os.Getenv("SHUFFLEBENCH_REQUIRE_GPU") == "1" {
		t.Fatalf("needs %s: %v", what, why)
	}
	t.Skipf("needs %s: %v", what, why)
}

var shared = sync.OnceValues(func() (*cuda.Device, error) { return cuda.Open(0) })

// Device returns the first GPU, after Require. All tests of a process share
// it, because making a context is slow, so they must not close it.
func Device(t testing.TB) *cuda.Device {
	t.Helper()
	Require(t)
	device, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return device
}
