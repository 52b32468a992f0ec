package nccl

import (
	"fmt"
	"strings"
	"testing"
)

func TestMissingLibraryIsOneLineThatSaysWhatToInstall(t *testing.T) {
	if text := fmt.Sprint(loadFrom("libnccl-absent.so.2")); strings.Contains(text, "\n") || !strings.Contains(text, "libnccl2") {
		t.Errorf("got %q", text)
	}
}
