package py

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
)

// A value is an int, a float, an error, or something that can never become a float again: a
// complex number, the empty tuple or the ellipsis.
type value struct {
	kind string
	n    *big.Int
	x    float64
	err  error
}

func failure(format string, args ...any) value { return value{err: fmt.Errorf(format, args...)} }
func floating(x float64) value                 { return value{kind: "float", x: x} }
func tooLarge() value                          { return failure("a number is larger than the limit of %d bits", maxBits) }

func integer(n *big.Int) value {
	if n.BitLen() > maxBits {
		return tooLarge()
	}
	return value{kind: "int", n: n}
}

func (v value) float() (float64, error) {
	switch {
	case v.err != nil || v.kind == "float":
		return v.x, v.err
	case v.kind != "int":
		return 0, fmt.Errorf("float() argument must be a string or a real number, not '%s'", v.kind)
	}
	x, _ := v.n.Float64()
	if math.IsInf(x, 0) {
		return 0, errors.New("int too large to convert to float")
	}
	return x, nil
}

func (v value) signed(sign string) value {
	switch {
	case sign == "-" && v.kind == "int":
		return integer(new(big.Int).Neg(v.n))
	case sign == "-" && v.kind == "float":
		return floating(-v.x)
	}
	return v
}

func apply(a value, op string, b value) value {
	switch {
	case a.err != nil || b.err != nil:
		return value{err: cmp.Or(a.err, b.err)}
	case a.kind == "int" && b.kind == "int" && (op != "**" || b.n.Sign() >= 0):
		return applyInts(a.n, op, b.n)
	}
	x, errX := a.float()
	y, errY := b.float()
	if err := cmp.Or(errX, errY); err != nil {
		return value{err: err}
	}
	return applyFloats(x, op, y)
}

func applyInts(a *big.Int, op string, b *big.Int) value {
	z := new(big.Int)
	switch op {
	case "+":
		z.Add(a, b)
	case "-":
		z.Sub(a, b)
	case "*":
		z.Mul(a, b)
	case "/":
		if b.Sign() == 0 {
			return failure("division by zero")
		}
		x, _ := new(big.Float).SetPrec(precision).Quo(new(big.Float).SetInt(a), new(big.Float).SetInt(b)).Float64()
		if math.IsInf(x, 0) {
			return failure("integer division result too large for a float")
		}
		return floating(x)
	case "//":
		if b.Sign() == 0 {
			return failure("integer division or modulo by zero")
		}
		if _, rest := z.QuoRem(a, b, new(big.Int)); rest.Sign()*b.Sign() < 0 {
			z.Sub(z, big.NewInt(1))
		}
	case "**":
		if bits := int64(a.BitLen() - 1); bits > 0 && (!b.IsInt64() || b.Int64() > maxBits/bits) {
			return tooLarge()
		}
		z.Exp(a, b, nil)
	}
	return integer(z)
}

func applyFloats(x float64, op string, y float64) value {
	switch {
	case op == "+":
		return floating(x + y)
	case op == "-":
		return floating(x - y)
	case op == "*":
		return floating(float64(x * y)) // the conversion forbids a fused multiply-add
	case op == "/" && y == 0:
		return failure("float division by zero")
	case op == "/":
		return floating(x / y)
	case op == "//" && y == 0:
		return failure("float floor division by zero")
	case op == "//":
		return floating(floorDivide(x, y))
	}
	z := math.Pow(x, y)
	switch {
	case math.IsInf(x, 0) || math.IsInf(y, 0) || math.IsNaN(x) || math.IsNaN(y):
	case x == 0 && y < 0:
		return failure("0.0 cannot be raised to a negative power")
	case math.IsNaN(z):
		return value{kind: "complex"}
	case math.IsInf(z, 0):
		return failure("(34, 'Numerical result out of range')")
	case z != 0 && math.Abs(x) != 1:
		z = math.Copysign(power(math.Abs(x), y), z)
	}
	return floating(z)
}

// floorDivide works from the exact remainder, as Python does: 1 // 0.1 is 9.
func floorDivide(x, y float64) float64 {
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest != 0 && (y < 0) != (rest < 0) {
		quotient--
	}
	if quotient == 0 {
		return math.Copysign(0, x/y)
	}
	floor := math.Floor(quotient)
	if quotient-floor > 0.5 {
		floor++
	}
	return floor
}

const precision = 192

// power rounds x**y correctly, as the C library all but always does; math.Pow is often some bits
// out, which shows in large results. x is positive, and the result finite and not zero.
func power(x, y float64) float64 {
	number := func(f float64) *big.Float { return new(big.Float).SetPrec(precision).SetFloat64(f) }
	whole, fraction := math.Modf(math.Abs(y))
	z := number(1)
	for square, n := number(x), uint64(whole); n > 0; n >>= 1 {
		if n&1 == 1 {
			z.Mul(z, square)
		}
		square.Mul(square, square)
	}
	for root, i := number(x), 0; fraction > 0 && i < 100; i++ {
		root.Sqrt(root)
		if fraction *= 2; fraction >= 1 {
			z.Mul(z, root)
			fraction--
		}
	}
	if y < 0 {
		z.Quo(number(1), z)
	}
	result, _ := z.Float64()
	return result
}
