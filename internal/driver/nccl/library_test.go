package nccl

import (
	"fmt"
	"strings"
	"testing"
)

func TestMissingLibraryIsOneLineThatSaysWhatToInstall(t *testing.T) {
	text := fmt.Sprint(loadFrom("libnccl-absent.so.2"))
	if strings.Contains(text, "\n") || !strings.Contains(text, "libnccl2") {
		t.Errorf("got %q", text)
	}
}
