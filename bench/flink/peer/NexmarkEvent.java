package peer;

/**
 * An event of the Nexmark auction site. Of every 50, one is a new person, three are new auctions and 46 are bids;
 * there are 10,000 in each second of event time. Half of the bids go to a hot auction, and three quarters of the bids
 * and auctions come from a hot person; the rest spread over the latest 100 auctions and 1,000 people.
 */
public class NexmarkEvent {
    static final int PERSON = 0, AUCTION = 1, BID = 2;
    private static final String[] NAMES = {"Ash", "Birch", "Cedar", "Elm", "Hazel", "Juniper", "Maple", "Willow"};
    private static final String[] CITIES = {"Phoenix", "Los Angeles", "Boise", "Portland", "Seattle", "Cheyenne"};
    private static final String[] STATES = {"AZ", "CA", "ID", "OR", "WA", "WY"};

    public int kind;
    /** The new person, the seller or the bidder. */
    public long person;
    public long auction;
    /** An auction's category, or a bid's price. */
    public long value;
    public long time;
    /** Null unless this is a person. */
    public String name, city, state;

    static NexmarkEvent make(long index) {
        long round = index / 50, place = index % 50, random = Workload.mix(index);
        long a = random & 0xfffff, b = random >>> 20 & 0xfffff, c = random >>> 40;
        NexmarkEvent event = new NexmarkEvent();
        event.time = Workload.START_MS + index / 10;
        if (place == 0) {
            event.kind = PERSON;
            event.person = round;
            event.name = NAMES[(int) (a % 8)];
            event.city = CITIES[(int) (b % 6)];
            event.state = STATES[(int) (b % 6)];
            return event;
        }
        event.person = a % 4 != 0 ? round / 100 * 100 : Math.max(0, round - a / 4 % 1000);
        if (place <= 3) {
            event.kind = AUCTION;
            event.auction = round * 3 + place - 1;
            event.value = 10 + c % 5;
        } else {
            long newest = round * 3 + 2;
            event.kind = BID;
            event.auction = b % 2 != 0 ? newest / 100 * 100 : Math.max(0, newest - b / 2 % 100);
            event.value = 100 + c;
        }
        return event;
    }
}
