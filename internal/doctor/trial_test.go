package doctor

import (
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle/transport"
)

func TestAFixNamesTheLibrarysSettingsButNoSecret(t *testing.T) {
	t.Setenv("NCCL_SOCKET_IFNAME", "eth9")
	t.Setenv("NCCL_PLUGIN_TOKEN", "private")
	t.Setenv("NCCL_PROFILER_URL", "https://me:private@example.test")
	t.Setenv("UCX_TLS", "tcp")
	fix := trial{Transport: transport.NCCL}.fix()
	if !strings.Contains(fix, "NCCL_SOCKET_IFNAME=eth9") {
		t.Errorf("the fix does not name the setting: %s", fix)
	}
	if strings.Contains(fix, "private") || strings.Contains(fix, "UCX_TLS") {
		t.Errorf("the fix shows a secret, or another library's setting: %s", fix)
	}
}
