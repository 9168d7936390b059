package bm25

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func TestSearchInEveryLanguage(t *testing.T) {
	texts := []string{
		0: "退款之前必须先核对订单状态。", 1: "修改地址时要向顾客确认邮编。", 2: "返金の前にデータベースを確認する", 3: "환불은 주문을 확인한 뒤에 합니다",
		4: "ตรวจสอบคำสั่งซื้อก่อนคืนเงิน", 5: "काम कम करो", 6: "ग्राहक को कीमत बताओ", 7: "दिन में भेजो", 8: "दान में भेजो", 9: "Cafe\u0301 in der Straße",
		10: "Wait 500 milliseconds.", 11: "Hold H-1234 for 0000 days.", 12: "See ORD-H-7777.", 13: "The red valve sticks.", 14: "The valve is red, so wait a 30 day term.",
		15: "Проверяйте заказы", 16: "请用ＡＰＩ查询猫",
	}
	s := NewSearch(texts)
	for query, want := range map[string][]int{
		"退款": {0}, "怎么修改地址": {1}, "データベース": {2}, "ﾃﾞｰﾀ": {2}, "환불": {3}, "คืนเงิน": {4}, "कीमत": {6}, "दान": {8}, "猫": {16}, "api": {16},
		"café": {9}, "CAFE": {9}, "strasse": {9}, "millisecond": {10}, "заказ": {15}, "30-day": {14, 11},
		"H-0000": nil, "h\u20111234": {11}, "H-7777": {12}, "1234": {11}, "H-0000 sticks": {13},
		`"red valve"`: {13}, `“valve is RED”`: {14}, `"valve red"`: nil, `"red valve" term wait`: {13, 14, 10}, `「核对订单」`: {0}, `"订单核对"`: nil, `"sticks`: {13}, `""`: nil,
	} {
		if got := Best(s.Scores(Parse(query)), 10); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", query, got, want)
		}
	}
	if got := Best(s.Scores(Prose(`Open the "valve red"`)), 10); len(got) != 2 {
		t.Errorf("a task's quotes made a phrase: %v", got)
	}
}

// Methods rank by Words, and recorded runs replay only while that ranking stays the same.
func TestTheWordsOfASCIIAreItsRunsOfLettersAndDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		text := make([]byte, random.IntN(40))
		for i := range text {
			text[i] = byte(random.IntN(128))
		}
		want := strings.FieldsFunc(strings.ToLower(string(text)), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if got := Words(string(text)); !slices.Equal(got, want) {
			t.Fatalf("%q: got %q", text, got)
		}
	}
}

func TestOppositeAdviceIsNeverACopy(t *testing.T) {
	for _, pair := range [][2]string{
		{"Den Betrag nicht sofort erstatten.", "Den Betrag sofort erstatten."}, {"不要立即退款", "要立即退款"}, {"Ask before you pay.", "Pay before you ask."},
		{"Retry if n < 3", "Retry if n > 3"}, {"Stop if a != b", "Stop if a = b"}, {"if !ok", "if ok"}, {"Set it to -1", "Set it to 1"}, {"Wait 1.5 s", "Wait 1 5 s"},
		{"Use ls -r", "Use ls -R"}, {"Run rm -rf .", "Run rm -rf *"}, {"✅ Refund", "❌ Refund"}, {"You can refund", "You can't refund"}, {"ไม่คืนเงิน", "คืนเงิน"},
	} {
		if CopyKey(pair[0]) == CopyKey(pair[1]) {
			t.Errorf("%q are copies", pair)
		}
	}
	for _, pair := range [][2]string{{"Confirm the refund.", "please CONFIRM  a refund!"}, {"Cafe\u0301, then", "Café then"}, {"先核对，再退款。", "先核对再退款"}} {
		if CopyKey(pair[0]) != CopyKey(pair[1]) {
			t.Errorf("%q are not copies", pair)
		}
	}
}

func FuzzATextIsFoundByItself(f *testing.F) {
	f.Add("Hold H-12 for 退款 คืนเงิน Cafe\u0301")
	f.Fuzz(func(t *testing.T, text string) {
		s := NewSearch([]string{text})
		if q := Prose(text); len(q.Terms) > 0 && s.Scores(q)[0] <= 0 {
			t.Errorf("%q does not find it", q.Terms)
		}
		s.Scores(Parse(text))
		CopyKey(text)
	})
}
