package state

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"syncd/internal/object"
)

// FormatVersion is the version of the layout that docs/store.md describes. A
// release must open every earlier version: see migrate.
const FormatVersion = 2

// The buckets that are not tables, and the keys of the first.
const (
	metaBucket    = "meta"
	objectsBucket = "objects"

	formatKey  = "format"
	versionKey = "resourceVersion"
	digestKey  = "digest"
)

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errChecksum = errors.New("a value does not match its checksum")
)

// seal appends a checksum of key and value, since bbolt keeps none for data.
func seal(key, value []byte) []byte {
	sum := crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
	return binary.BigEndian.AppendUint32(value, sum)
}

func unseal(key, sealed []byte) ([]byte, error) {
	end := len(sealed) - crc32.Size
	if end < 0 || crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, sealed[:end]) != binary.BigEndian.Uint32(sealed[end:]) {
		return nil, errChecksum
	}
	return sealed[:end], nil
}

// encodeEntry lays out the resource version, the creation order, the API
// version with its length, and the object's own bytes.
func encodeEntry(e *Entry) []byte {
	data := make([]byte, 0, 17+len(e.Version)+len(e.Data)+crc32.Size)
	data = binary.BigEndian.AppendUint64(data, e.ResourceVersion)
	data = binary.BigEndian.AppendUint64(data, e.Created)
	data = append(data, byte(len(e.Version)))
	data = append(data, e.Version...)
	return append(data, e.Data...)
}

func decodeEntry(id string, data []byte) (*Entry, error) {
	key, err := object.ParseID(id)
	if err != nil {
		return nil, err
	}
	body := 17 + int(data[16])
	o := &object.Object{Key: key, ResourceVersion: binary.BigEndian.Uint64(data), Version: string(data[17:body]), Data: data[body:]}
	return newEntry(o, o.Decode(), binary.BigEndian.Uint64(data[8:])), nil
}
