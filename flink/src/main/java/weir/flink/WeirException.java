package weir.flink;

/** A failure that Weir has put into words: the place, the cause and the remedy. */
public final class WeirException extends RuntimeException {
    private static final long serialVersionUID = 1;

    WeirException(String message) {
        super(message, null, false, false);
    }
}
