package main

import (
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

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
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	return strconv.Quote(text)
}
