package peer;

/** A transaction, and also the shape of most jobs' results. A POJO, so Flink needs no Kryo. */
public class Tx {
    public String user;
    public double amount;
    public long time;

    public Tx() {}

    Tx(String user, double amount, long time) {
        this.user = user;
        this.amount = amount;
        this.time = time;
    }

    long digest() {
        return Workload.digest(Workload.tag(user), Workload.cents(amount), time);
    }
}
