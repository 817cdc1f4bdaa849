package clients

import (
	"errors"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func connect(t *testing.T) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + os.Getenv("REDIS_PORT")})
	t.Cleanup(func() { client.Close() })
	return client
}

func expect[T any](t *testing.T, command interface{ Result() (T, error) }, want T) {
	t.Helper()
	if got, err := command.Result(); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func TestTypedReplies(t *testing.T) {
	ctx, client := t.Context(), connect(t)
	if err := client.Get(ctx, "missing").Err(); !errors.Is(err, redis.Nil) {
		t.Fatalf("got %v for a missing key", err)
	}
	expect(t, client.SetNX(ctx, "lock", "a", time.Minute), true)
	expect(t, client.HSet(ctx, "cart", "tea", 2), 1)
	expect(t, client.HGetAll(ctx, "cart"), map[string]string{"tea": "2"})
	expect(t, client.ZIncrBy(ctx, "board", 1.5, "ann"), 1.5)
	expect(t, client.ZRangeWithScores(ctx, "board", 0, -1), []redis.Z{{Score: 1.5, Member: "ann"}})
}

func TestScriptInAndOutOfATransaction(t *testing.T) {
	ctx, client := t.Context(), connect(t)
	add := redis.NewScript("return redis.call('INCRBY', KEYS[1], ARGV[1])")
	expect[any](t, add.Run(ctx, client, []string{"total"}, 2), int64(2))
	transaction := client.TxPipeline()
	total := add.EvalSha(ctx, transaction, []string{"total"}, 3)
	if _, err := transaction.Exec(ctx); err != nil {
		t.Fatal(err)
	}
	expect[any](t, total, int64(5))
}

func TestPublishAndSubscribe(t *testing.T) {
	ctx, client := t.Context(), connect(t)
	subscription := client.Subscribe(ctx, "news")
	defer subscription.Close()
	if _, err := subscription.Receive(ctx); err != nil {
		t.Fatal(err)
	}
	expect(t, client.Publish(ctx, "news", "brewed"), 1)
	if message, err := subscription.ReceiveMessage(ctx); err != nil || message.Payload != "brewed" {
		t.Fatalf("got %v, %v", message, err)
	}
}

func TestTheCommandTableParses(t *testing.T) {
	commands, err := connect(t).Command(t.Context()).Result()
	if err != nil || !commands["get"].ReadOnly || commands["mset"].StepCount != 2 {
		t.Fatalf("got %+v, %+v, %v", commands["get"], commands["mset"], err)
	}
}
