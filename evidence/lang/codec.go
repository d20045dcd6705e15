package lang

import (
	"encoding/binary"
	"hash/crc32"
)

// A codec writes a File or reads one back; one description of the layout serves both ways.
// Reading allocates the strings once, which is what makes a warm look-up take microseconds.
type codec struct {
	reading bool
	out     []byte
	in      string
	damaged bool
}

func Encode(f *File) []byte {
	c := codec{out: make([]byte, crc32.Size, 4096)}
	c.file(f)
	binary.LittleEndian.PutUint32(c.out, crc32.ChecksumIEEE(c.out[crc32.Size:]))
	return c.out
}

// Decode reports false for anything but the whole output of encode.
func Decode(data []byte) (*File, bool) {
	if len(data) < crc32.Size || binary.LittleEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) {
		return nil, false
	}
	c, f := codec{reading: true, in: string(data[crc32.Size:])}, new(File)
	c.file(f)
	return f, !c.damaged && c.in == ""
}

func (c *codec) file(f *File) {
	c.text((*string)(&f.Language))
	c.text(&f.Package)
	c.flags(&f.Open, &f.Broken, &f.Tangled)
	list(c, &f.Defs, func(d *Def) {
		c.text(&d.Name)
		c.text(&d.Parent)
		c.text(&d.Kind)
		c.text(&d.Signature)
		c.number(&d.Start)
		c.number(&d.End)
		c.flags(&d.Exported, &d.Test)
	})
	for _, imports := range []*[]Import{&f.Imports, &f.Uses} {
		list(c, imports, func(imp *Import) {
			c.text(&imp.Path)
			list(c, &imp.Names, c.text)
			c.number(&imp.Line)
			c.number(&imp.End)
			c.flags(&imp.Optional, &imp.Forward, &imp.TypeOnly, &imp.Mod)
		})
	}
	list(c, &f.Names, c.text)
	list(c, &f.Locals, c.text)
	for _, uses := range []*[]Use{&f.Free, &f.Members} {
		list(c, uses, func(u *Use) {
			c.text(&u.Name)
			c.number(&u.Line)
		})
	}
	list(c, &f.Keys, func(k *Key) {
		c.text(&k.Kind)
		c.text(&k.Name)
		c.number(&k.Line)
		c.flags(&k.Fallback)
	})
}

func (c *codec) number(n *int) {
	if !c.reading {
		c.out = binary.AppendUvarint(c.out, uint64(*n))
		return
	}
	value, size := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen32)]))
	if size <= 0 {
		c.damaged, *n = true, 0
		return
	}
	*n, c.in = int(value), c.in[size:]
}

// length codes a count of things that each take at least a byte.
func (c *codec) length(n int) int {
	if c.number(&n); c.reading && n > len(c.in) {
		c.damaged = true
		return 0
	}
	return n
}

func (c *codec) text(s *string) {
	if n := c.length(len(*s)); c.reading {
		*s, c.in = c.in[:n], c.in[n:]
	} else {
		c.out = append(c.out, *s...)
	}
}

func (c *codec) flags(flags ...*bool) {
	bits := 0
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	c.number(&bits)
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

func list[T any](c *codec, items *[]T, item func(*T)) {
	if n := c.length(len(*items)); c.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		item(&(*items)[i])
	}
}
