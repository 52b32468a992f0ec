package control

import (
	"context"
	"net"
	"strings"
)

// Network returns the network of an address: "unix" for an abstract socket,
// written @name, and "tcp" for host:port.
func Network(address string) string {
	if strings.HasPrefix(address, "@") {
		return "unix"
	}
	return "tcp"
}

// Dial connects to address and answers its challenge, all within ctx.
func Dial(ctx context.Context, address string, secret []byte) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, Network(address), address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err = Answer(conn, secret)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
