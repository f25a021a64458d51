import { useEffect, useState } from "react";
import {
  Button,
  DatePicker,
  Form,
  Input,
  InputNumber,
  Modal,
  Popconfirm,
  Radio,
  Select,
  Space,
  Table,
  message,
} from "antd";
import { api } from "./api";

const options = (list) => list.map((v) => ({ value: v, label: v }));
const countries = [
  "Argentina",
  "Austria",
  "Belgium",
  "Brazil",
  "Canada",
  "Chile",
  "Denmark",
  "Egypt",
  "Finland",
  "France",
  "Germany",
  "Greece",
  "India",
  "Italy",
  "Japan",
  "Kenya",
  "Mexico",
  "Norway",
  "Peru",
  "Poland",
  "Spain",
  "Sweden",
  "Turkey",
  "Uruguay",
];
export default function Antd() {
  const [query, setQuery] = useState({ page: 1, q: "", status: "" }),
    [data, setData] = useState({ items: [], total: 0 }),
    [editing, setEditing] = useState();
  const [form] = Form.useForm(),
    [say, holder] = message.useMessage(),
    load = () => api("orders?" + new URLSearchParams(query)).then(setData);
  useEffect(() => {
    load();
  }, [query]);
  const save = (v) =>
    api(editing.id ? "orders/" + editing.id : "orders", editing.id ? "PATCH" : "POST", {
      ...v,
      due: v.due?.format("YYYY-MM-DD"),
    }).then(
      () => {
        setEditing();
        say.success("Order saved");
        load();
      },
      (e) => say.error(e.message),
    );
  const columns = [
    { title: "Customer", dataIndex: "customer" },
    { title: "Quantity", dataIndex: "quantity" },
    {
      title: "Status",
      dataIndex: "status",
      filterMultiple: false,
      filters: ["Open", "Paid", "Shipped"].map((v) => ({ text: v, value: v })),
    },
    {
      title: "Action",
      render: (_, r) => (
        <Space>
          <a onClick={() => setEditing({ ...r, due: undefined })}>Edit</a>
          <Popconfirm
            title="Delete the order"
            description="Are you sure to delete this order?"
            okText="Yes"
            cancelText="No"
            onConfirm={() =>
              api("orders/" + r.id, "DELETE").then(() => {
                say.success("Order deleted");
                load();
              })
            }
          >
            <a>Delete</a>
          </Popconfirm>
        </Space>
      ),
    },
  ];
  return (
    <>
      {holder}
      <Space>
        <Input.Search placeholder="Search orders" onSearch={(q) => setQuery({ ...query, q, page: 1 })} />
        <Button type="primary" onClick={() => setEditing({ quantity: 1 })}>
          New order
        </Button>
      </Space>
      <Table
        rowKey="id"
        columns={columns}
        dataSource={data.items}
        pagination={{ current: query.page, total: data.total }}
        onChange={(p, f) => setQuery({ ...query, page: p.current, status: f.status?.[0] || "" })}
      />
      <Modal
        open={!!editing}
        title={editing?.id ? "Edit order" : "New order"}
        okButtonProps={{ htmlType: "submit" }}
        onCancel={() => setEditing()}
        destroyOnHidden
        modalRender={(dom) => (
          <Form layout="vertical" form={form} name="order" initialValues={editing} clearOnDestroy onFinish={save}>
            {dom}
          </Form>
        )}
      >
        <Form.Item name="customer" label="Customer" rules={[{ required: true, message: "Please enter a customer" }]}>
          <Input />
        </Form.Item>
        <Form.Item name="status" label="Status">
          <Select options={options(["Open", "Paid", "Shipped"])} />
        </Form.Item>
        <Form.Item name="country" label="Country">
          <Select showSearch options={options(countries)} />
        </Form.Item>
        <Form.Item name="extras" label="Extras">
          <Select mode="multiple" options={options(["Gift wrap", "Insurance", "Signature"])} />
        </Form.Item>
        <Form.Item name="quantity" label="Quantity">
          <InputNumber min={1} />
        </Form.Item>
        <Form.Item name="due" label="Due date">
          <DatePicker />
        </Form.Item>
        <Form.Item name="shipping" label="Shipping">
          <Radio.Group optionType="button" options={["Standard", "Express"]} />
        </Form.Item>
      </Modal>
    </>
  );
}
