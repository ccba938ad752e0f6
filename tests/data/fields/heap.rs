// Loops over Rust's heap: boxes, slices and vectors.
pub struct Node {
    next: Option<Box<Node>>,
    value: u64,
}

pub struct Order {
    id: u64,
    price: u64,
}

#[no_mangle]
#[inline(never)]
pub fn sum_list(mut link: &Option<Box<Node>>) -> u64 {
    let mut sum = 0;
    while let Some(node) = link {
        sum += node.value;
        link = &node.next;
    }
    sum
}

#[no_mangle]
#[inline(never)]
pub fn sum_boxes(orders: &[Box<Order>]) -> u64 {
    orders.iter().map(|order| order.price).sum()
}

#[no_mangle]
#[inline(never)]
#[allow(clippy::ptr_arg)] // the test follows the pointer inside the Vec
pub fn pick(orders: &Vec<Order>, index: usize) -> u64 {
    orders[index].price
}

#[no_mangle]
#[inline(never)]
pub fn pick_from_slice(orders: &[Order], index: usize) -> u64 {
    orders[index].id
}

fn main() {
    let size: u64 = std::env::args().nth(1).map_or(1, |text| text.parse().unwrap());
    let mut boxes: Vec<_> = (0..size).map(|id| Box::new(Order { id, price: id })).collect();
    let orders: Vec<_> = (0..size).map(|id| Order { id, price: id }).collect();
    let mut nodes: Vec<_> = (0..size).map(|value| Box::new(Node { next: None, value })).collect();
    let scatter = |n: u64| n.wrapping_mul(0x9e3779b97f4a7c15) >> 20;
    let (mut list, mut sum) = (None, 0);

    boxes.sort_by_key(|order| scatter(order.id));
    nodes.sort_by_key(|node| scatter(node.value));
    for mut node in nodes {
        node.next = list;
        list = Some(node);
    }
    for round in 0..10 {
        sum += sum_list(&list) + sum_boxes(&boxes[round % 2..]);
        for i in 0..size {
            sum += pick(&orders, (scatter(i + sum) % size) as usize) & 1;
            sum += pick_from_slice(&orders, (scatter(i) % size) as usize) & 1;
        }
        list.as_mut().unwrap().value += 1;
    }
    std::process::exit((sum == 1) as i32);
}
