// A little of everything that scripts do: objects, calls, sorting, strings, JSON and patterns.
/* eslint-disable no-var -- Duktape has no let */
var state = seed;

function random(limit) {
  state = (state * 16807) % 2147483647;
  return state % limit;
}

function Order(id) {
  this.id = id;
  this.customer = "customer-" + random(200);
  this.items = [];
  for (var i = random(6); i >= 0; i--) this.items.push({ price: random(5000), count: 1 + random(4) });
}

Order.prototype.total = function () {
  return this.items.reduce(function (sum, item) {
    return sum + item.price * item.count;
  }, 0);
};

function day() {
  var orders = [];
  var spent = {};
  for (var i = 0; i < 500; i++) orders.push(new Order(i));
  orders.sort(function (one, other) {
    return one.total() - other.total();
  });
  orders.forEach(function (order) {
    spent[order.customer] = (spent[order.customer] || 0) + order.total();
  });
  var text = JSON.stringify(orders);
  return JSON.parse(text).length + text.match(/customer-1\d+/g).length + spent[orders[0].customer];
}

var sum = 0;
for (var days = 0; days < 12; days++) sum += day();
sum;
