package weir.importer;

/** A value that the job's type cannot hold. The message does not quote it, so that like cases are told once. */
final class Misfit extends RuntimeException {
    final String remedy;

    Misfit(String problem, String remedy) {
        super(problem, null, false, false);
        this.remedy = remedy;
    }

    Misfit in(String place) {
        return new Misfit(place + ": " + getMessage(), remedy);
    }
}
