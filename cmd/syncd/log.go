package main

import (
	"os"
	"strconv"
	"strings"
	"time"

	"syncd/internal/object"

	"go.uber.org/zap"
	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
)

func onTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) }

// newLogger logs to standard error: for people on a terminal, as JSON otherwise.
func newLogger() *zap.Logger {
	format := zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime: zapcore.RFC3339NanoTimeEncoder, EncodeLevel: zapcore.LowercaseLevelEncoder, EncodeDuration: zapcore.StringDurationEncoder,
	}
	encoder := zapcore.NewJSONEncoder(format)
	if onTerminal() {
		format.EncodeTime, format.EncodeLevel = zapcore.TimeEncoderOfLayout(time.TimeOnly), zapcore.CapitalColorLevelEncoder
		encoder = terminalEncoder{zapcore.NewConsoleEncoder(format)}
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zap.InfoLevel))
}

// terminalEncoder escapes messages, which zap's console encoder writes as they are.
type terminalEncoder struct{ zapcore.Encoder }

func (e terminalEncoder) Clone() zapcore.Encoder { return terminalEncoder{e.Encoder.Clone()} }

func (e terminalEncoder) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (*buffer.Buffer, error) {
	entry.Message = printable(entry.Message)
	return e.Encoder.EncodeEntry(entry, fields)
}

// printable keeps a user's text from moving the cursor or forging a line.
func printable(text string) string {
	if !strings.ContainsFunc(text, object.Steers) {
		return text
	}
	return strconv.Quote(text)
}

// serverLog takes an HTTP server's complaints. Anyone who reaches a port can
// fail a handshake, as plain HTTP does, so only one such failure an hour is logged.
type serverLog struct{ all, hourly *zap.Logger }

func newServerLog(log *zap.Logger) serverLog {
	return serverLog{log, zap.New(zapcore.NewSamplerWithOptions(log.Core(), time.Hour, 1, 0))}
}

func (l serverLog) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	if detail, ok := strings.CutPrefix(text, "http: TLS handshake error "); ok {
		l.hourly.Info("a TLS handshake failed; others within the hour are not logged", zap.String("error", detail))
	} else {
		l.all.Warn(text)
	}
	return len(line), nil
}
