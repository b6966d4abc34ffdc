/* Each user's shopping cart, in map state.
 * Reads user_id,action,product,quantity,price, where the action is add, remove or checkout; the last three may be
 * empty where they are not needed. Writes user_id,product,quantity,cost for each line of a cart that is checked out. */
#include <weir/weir.h>

WEIR_RECORD(change, (string, user_id), (string, action), (string, product), (optional(int64), quantity),
            (optional(decimal), price));
WEIR_RECORD(cart_line, (int64, quantity), (decimal, cost));
WEIR_RECORD(purchase, (string, user_id), (string, product), (int64, quantity), (decimal, cost));

WEIR_MAP_STATE(cart, "cart", string, cart_line);

static void add_to_cart(weir_context *ctx, const change *in) {
    if (!in->quantity.present || !in->price.present) {
        weir_reject(ctx, "adding a product needs a quantity and a price");
        return;
    }
    cart_line line = weir_map_get(ctx, cart, in->product);
    line.quantity = weir_add(ctx, line.quantity, in->quantity.value);
    line.cost = weir_add(ctx, line.cost, weir_multiply(ctx, in->price.value, in->quantity.value));
    weir_map_put(ctx, cart, in->product, line);
}

WEIR_PROCESS(shop, change, purchase) {
    if (weir_string_is(in->action, "add")) {
        add_to_cart(ctx, in);
    } else if (weir_string_is(in->action, "remove")) {
        weir_map_remove(ctx, cart, in->product);
    } else if (weir_string_is(in->action, "checkout")) {
        weir_map_each(ctx, cart, line) {
            weir_emit(out, (purchase){in->user_id, line.key, line.value.quantity, line.value.cost});
        }
        weir_clear(ctx, cart);
    } else {
        weir_reject(ctx, "the action is '" WEIR_STRING_FORMAT "', not add, remove or checkout",
                    WEIR_STRING_ARGS(in->action));
    }
}

WEIR_JOB(job, "shopping-cart") {
    weir_keyed *by_user = weir_key_by(weir_input(job, change), "user_id");
    weir_output(weir_process(by_user, shop, .uid = "carts", .state = {cart}));
}
